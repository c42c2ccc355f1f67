"""One description of a model, which drives both the Pyro model and the sampler."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, ValidationInfo, field_validator

from ubpcfg.errors import InputError

MAX_SLOTS = 5
MAX_CATEGORIES = 256
MAX_ANCHORED_CATEGORIES = 127  # a category is stored in the upper byte of an int16

LOG_CONCENTRATION_SD = 2.0
"""A learned concentration that all categories share is log-normal around its given value, with this σ."""

CONCENTRATION_SHAPE = 10.0
"""A category's own concentration is InverseGamma(a, a · concentration), with this shape a.

Its log has its mode at the given value. The upper tail is heavy, so that one category can be as diffuse as the data
need. The lower tail is light, because under a heavy one bursty phrases found categories, and chains do not mix.
"""

Concentration = Annotated[float, Field(ge=1e-6, le=1e9)]
Discount = Annotated[float, Field(ge=0, le=0.99)]

_FIXED_CONCENTRATION = 300.0
_IMPLIED_SETTINGS = ("learn", "concentration")  # unless they are given, they depend on the others
_PITMAN_YOR_NAMES = ("concentration", "discount", "shared_concentration", "shared_discount")
_ANCHORED_NAMES = (
    *_PITMAN_YOR_NAMES,
    *(f"{level}_{name}" for level in ("slot", "neighbour", "frame") for name in ("concentration", "discount")),
    "mixture_concentration",
)


class Settings(BaseModel):
    """A model. The defaults are the variant `paper`; docs/variants.md explains each setting.

    Under a Dirichlet prior whose base is not flat, the concentrations are learned unless `concentration` is given. Its
    value is then None, and `Problem.concentration` derives the centre of their prior from the data.

    An invalid value, or a setting without effect, raises `InputError`.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    children: Literal["all", "last", "parent", "sign"] = "all"
    prior: Literal["dirichlet", "pitman-yor"] = "dirichlet"
    base: Literal["words", "flat", "bigrams", "phrases"] = "words"
    word_weight: float = Field(default=0.5, ge=0.01, le=1)
    concentration: Concentration | None = _FIXED_CONCENTRATION
    discount: Discount = 0.5
    shared_concentration: Concentration = 300.0
    shared_discount: Discount = 0.5
    learn: bool = True
    max_slots: int = Field(default=3, ge=1, le=MAX_SLOTS)
    max_categories: int | None = Field(default=None, ge=1, le=MAX_CATEGORIES)
    every_word: bool = False

    anchored: bool = False  # the family of `ubpcfg.model.anchored`, which alone has the settings below
    slot_concentration: Concentration = 1.0
    slot_discount: Discount = 0.9
    neighbour_concentration: Concentration = 0.5
    neighbour_discount: Discount = 0.9
    frame_concentration: Concentration = 0.5
    frame_discount: Discount = 0.65
    mixture_concentration: Concentration = 6.0
    recall: float = Field(default=0.3, ge=0, le=1)
    exclusive_root_category: bool = False

    def __init__(self, **values: Any) -> None:
        self._assign_values(values)
        self._check_effect({name: field.default for name, field in type(self).model_fields.items()})

    @field_validator("anchored")
    @classmethod
    def _check_fixed_categories(cls, anchored: bool, info: ValidationInfo) -> bool:
        if anchored and not 0 < (info.data.get("max_categories") or 0) <= MAX_ANCHORED_CATEGORIES:
            raise ValueError(f"such a model, like best, needs max_categories from 1 to {MAX_ANCHORED_CATEGORIES}")
        return anchored

    @field_validator("exclusive_root_category")
    @classmethod
    def _check_slot_category_exists(cls, exclusive: bool, info: ValidationInfo) -> bool:
        if exclusive and info.data.get("anchored") and info.data.get("max_categories") == 1:
            raise ValueError("max_categories must be 2 or more: one for the root, and at least one for the slots")
        return exclusive

    @classmethod
    def of(cls, /, variant: str | Settings = "paper", **changes: Any) -> Settings:
        """Return a variant with some settings changed.

        Parameters
        ----------
        variant
            `paper`, `best` or a `Settings`.
        **changes
            Values by setting. They may be text, as in `--set`.

        Returns
        -------
        Settings
        """
        if isinstance(variant, str) and variant not in VARIANTS:
            raise InputError(f"there is no variant {variant!r}; choose from {', '.join(VARIANTS)}")
        return (VARIANTS[variant] if isinstance(variant, str) else variant).apply_changes(changes)

    @classmethod
    def from_values(cls, values: Mapping[str, Any]) -> Self:
        """Return validated settings that may include some without effect, as inherited or stored ones can."""
        settings = cls.__new__(cls)
        settings._assign_values(dict(values))
        return settings

    def apply_changes(self, changes: Mapping[str, Any]) -> Self:
        """Return a copy with some settings changed."""
        changed = self.from_values(self.model_dump(exclude_unset=True) | dict(changes))
        changed._check_effect(self.model_dump())
        return changed

    def _assign_values(self, values: dict[str, Any]) -> None:
        names = type(self).model_fields
        if unknown_names := values.keys() - names:
            raise InputError(f"there is no setting {min(unknown_names)!r}; choose from {', '.join(names)}")
        if str(values.get("max_categories", "")).lower() in ("none", "free"):
            values["max_categories"] = None
        try:
            super().__init__(**values)
        except ValidationError as error:
            first_error = error.errors()[0]
            cause = first_error["msg"].removeprefix("Value error, ")
            raise InputError(f"{first_error['loc'][0]} = {first_error['input']}: {cause}") from None
        # The implied values are not marked as given, so that later changes can imply others.
        has_default_prior = not self.anchored and self.prior == "dirichlet" and self.base != "flat"
        if "learn" not in values:
            vars(self)["learn"] = has_default_prior and values.get("concentration") is None
        if values.get("concentration") is None:
            vars(self)["concentration"] = None if self.learn and has_default_prior else _FIXED_CONCENTRATION

    def _check_effect(self, previous_values: Mapping[str, Any]) -> None:
        for name in sorted(previous_values.keys() - self.in_use):
            if getattr(self, name) != previous_values[name]:
                raise InputError(f"{name} has no effect {self._explain_no_effect(name)}")

    def _explain_no_effect(self, name: str) -> str:
        if name == "word_weight":
            return "with base = flat"
        if self.anchored:
            return "in an anchored model, such as best"
        if name in _PITMAN_YOR_NAMES:
            return "with prior = dirichlet; set prior = pitman-yor too"
        return "in the paper's family of models; choose the variant best"

    @property
    def hyperparameters(self) -> dict[str, Any]:
        """The concentrations and discounts, at their given values."""
        paper_names = _PITMAN_YOR_NAMES if self.prior == "pitman-yor" else ("concentration",)
        return {name: getattr(self, name) for name in (_ANCHORED_NAMES if self.anchored else paper_names)}

    @property
    def learns_category_concentrations(self) -> bool:
        """Whether each category has a concentration of its own, of which `concentration` is the prior's centre."""
        return self.learn and not self.anchored

    @property
    def learned_hyperparameters(self) -> list[str]:
        """The hyperparameters that are inferred as one number for the whole model."""
        if not self.learn:
            return []
        return [name for name in self.hyperparameters if self.anchored or name != "concentration"]

    @property
    def first_slot_category(self) -> int:
        """The lowest category that a slot can have. Categories count from 1."""
        return 2 if self.anchored and self.exclusive_root_category else 1

    @property
    def in_use(self) -> dict[str, Any]:
        """The settings that have an effect."""
        unused = set(_ANCHORED_NAMES) - self.hyperparameters.keys()
        unused |= {"children", "prior", "every_word"} if self.anchored else {"recall", "exclusive_root_category"}
        return self.model_dump(exclude=unused | ({"word_weight"} if self.base == "flat" else set()))

    def __str__(self) -> str:
        """The nearest variant, and the changes to it that give these settings."""
        descriptions = [
            [name, *(f"{key}={value}" for key, value in self._list_changes(variant).items())]
            for name, variant in VARIANTS.items()
            if variant.anchored == self.anchored
        ]
        shortest = min(descriptions, key=len)
        return " ".join(shortest)

    def _list_changes(self, variant: Settings) -> dict[str, Any]:
        changes = {
            name: value
            for name, value in self.in_use.items()
            if name in _IMPLIED_SETTINGS or value != getattr(variant, name)
        }
        for name in 2 * _IMPLIED_SETTINGS:  # dropping one can make the other redundant
            fewer_changes = {key: value for key, value in changes.items() if key != name}
            if variant.apply_changes(fewer_changes).in_use == self.in_use:
                changes = fewer_changes
        return changes


VARIANTS = {
    "paper": Settings(),
    "best": Settings(
        anchored=True,
        base="phrases",
        word_weight=0.07,
        concentration=3.0,
        discount=0.6,
        shared_concentration=100.0,
        shared_discount=0.6,
        max_slots=1,
        max_categories=48,
    ),
}
