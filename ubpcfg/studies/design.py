"""The schema of a study file. docs/studies.md explains each key."""

import math
import re
from difflib import get_close_matches
from itertools import combinations, product
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, field_validator, model_validator

from ubpcfg.comparison.baselines import BASELINES, DEFAULT_BASELINES, select_baselines
from ubpcfg.comparison.entries import ABSTRACT, NGRAM
from ubpcfg.corpus import CLASSES, DEFAULT_POSTCODES, Age, AgeRange
from ubpcfg.corpus.filters import split_list
from ubpcfg.fitting import defaults, planning
from ubpcfg.model.settings import VARIANTS, Settings
from ubpcfg.productivity.defaults import MIN_WORDS, SPLITS
from ubpcfg.productivity.frames import parse_frame_pair

MAX_GRID_POINTS = 1000
GROWTH_MEASURES = (
    *("category_gain", "order_gain", "overlap", "overlap_difference", "inserts", "mlu", "mlu_morphemes"),
    *("coverage", "ceiling", "signs", "categories", "perplexity"),
)
_TOP_LEVEL_KEYS = ("title", "notes", "citations", "seed", "variants", "abstract", "baselines", "order")


def _normalize_keys(table: dict[str, Any]) -> dict[str, Any]:
    """Turn a key such as `Hold-out` into `hold_out`."""
    normalized: dict[str, Any] = {}
    for key, value in table.items():
        name = re.sub(r"[-\s]+", "_", key.strip().lower())
        if name in normalized:
            raise ValueError(f"{name} is given twice")
        normalized[name] = value
    return normalized


def _wrap_in_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _lower_text(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _reject_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("this should be a number")
    return value


def _validate_name(text: str) -> str:
    if not re.fullmatch(r"\w[\w ;.+-]{0,59}", text):
        raise ValueError("a name is part of file names, so give it up to 60 letters, digits, spaces and . ; + - _")
    return text


def _normalize_path(text: str) -> str:
    if re.search(r"[\x00-\x1f]", text):
        raise ValueError("in double quotes a backslash starts an escape, such as \\t for a tab; write / in paths")
    return text.strip().replace("\\", "/")


def _normalize_ages(value: Any) -> str:
    return str(AgeRange.parse(value))


def parse_mlu_band(value: Any) -> tuple[float, float]:
    """Return the inclusive lower and exclusive upper bound of `"1.5-2"`, `"3-"` or `[1.5, 2]`."""
    texts = list(map(str, value)) if isinstance(value, list) else re.split("[-–—]", str(value))
    if len(texts) == 2 and all(re.fullmatch(r"\s*(\d+(\.\d*)?)?\s*", text) for text in texts):
        low = float(texts[0].strip() or 0)
        high = float(texts[1].strip() or math.inf)
        if low < high:
            return low, high
    raise ValueError('write a band of MLU as FROM-TO in quotation marks, as in mlu = ["1.5-2", "2-2.5", "2.5-"]')


def _normalize_mlu_band(value: Any) -> str:
    return "{:g}-{:g}".format(*parse_mlu_band(value)).removesuffix("inf")


def _share_mlu(*bands: str) -> bool:
    lows, highs = zip(*map(parse_mlu_band, bands), strict=True)
    return max(lows) < min(highs)


def _share_ages(*texts: str) -> bool:
    ranges = list(map(AgeRange.parse, texts))
    start = Age(*max((age_range.low or Age(0)).first_day for age_range in ranges))
    return all(start in age_range for age_range in ranges)


def _normalize_speakers(text: str) -> str:
    if not re.fullmatch(r"\s*\w+([\s,]+\w+)*\s*", text):
        raise ValueError('give a speaker code such as "MOT", or several to pool such as "MOT,FAT"')
    return ",".join(split_list(text.upper()))


def _validate_growth_measures(texts: list[str]) -> list[str]:
    names = list(dict.fromkeys(map(_lower_text, texts)))
    if not set(names) <= set(GROWTH_MEASURES):
        raise ValueError(f"choose measures from {', '.join(GROWTH_MEASURES)}")
    return names


def _validate_frames(texts: list[str]) -> list[str]:
    if texts:
        parse_frame_pair(texts)
    return texts


def _validate_baselines(texts: list[str]) -> list[str]:
    return select_baselines(texts, "order")


def _validate_hold_out(value: float) -> float:
    if not (value > 0 and (value < 1 or value.is_integer())):
        raise ValueError("hold out a whole number of transcripts (2) or a fraction of the utterances (0.05)")
    return value if value < 1 else int(value)


def _parse_classes(value: Any) -> list[str]:
    names = list(dict.fromkeys(name.lower() for name in split_list(map(str, _wrap_in_list(value)))))
    if not names or set(names) - set(CLASSES):
        raise ValueError(f"choose word classes from {', '.join(CLASSES)}")
    return names


Count = Annotated[int, Field(ge=1), BeforeValidator(_reject_boolean)]
NonNegative = Annotated[int, Field(ge=0), BeforeValidator(_reject_boolean)]
Name = Annotated[str, AfterValidator(_validate_name)]
PathText = Annotated[str, Field(min_length=1), AfterValidator(_normalize_path)]
_AS_LIST = BeforeValidator(_wrap_in_list)
_ONE_OR_MORE = Field(min_length=1)
Texts = Annotated[list[str], _AS_LIST]
AgeText = Annotated[str, BeforeValidator(_normalize_ages)]


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            raise ValueError("this should be a table of keys and values")
        table = _normalize_keys(table)
        for key in table:
            if key not in cls.model_fields and cls.model_config["extra"] == "forbid":
                similar_keys = get_close_matches(key, cls.model_fields, 1, 0.7)
                advice = (
                    f"did you mean {similar_keys[0]}?" if similar_keys else f"choose from {', '.join(cls.model_fields)}"
                )
                if key in _TOP_LEVEL_KEYS and not similar_keys:
                    advice = "move it to the top of the file, before the first [table]"
                raise ValueError(f"there is no key {key!r} here; {advice}")
        return table


class Sampling(_Table):
    """The options of `ubpcfg.fit` that decide a run's length, with its defaults."""

    chains: Count | None = None
    warmup: NonNegative | None = None
    draws: Count | None = None
    thin: Count | None = None
    max_sweeps: Count | None = None
    max_r_hat: float | None = None
    min_ess: float | None = None

    @model_validator(mode="after")
    def _check_feasible(self) -> Self:
        planning.plan_new_run(1, Settings(), self.model_dump(exclude_none=True))
        return self


class _FilteredPath(_Table):
    """A path, and the keywords of `ubpcfg.read` that select no child, speaker or age."""

    path: PathText
    pool: bool = False
    exclude: Texts = []
    language: str | None = None
    columns: dict[str, str] | Texts = []
    keep_unintelligible: bool = False
    keep_incomplete: bool = False
    postcodes: Texts = list(DEFAULT_POSTCODES)
    forms: Annotated[Literal["target", "spoken"], BeforeValidator(_lower_text)] = "target"
    max_words: Count | None = None
    tokens: Annotated[Literal["words", "morphemes", "lemmas"], BeforeValidator(_lower_text)] = "words"

    @property
    def options(self) -> dict[str, Any]:
        return self.model_dump(include=Source.model_fields.keys() - {"path"})


class Source(_FilteredPath):
    """A path and the keywords of `ubpcfg.read`."""

    speaker: Texts | None = None
    age: AgeText | None = None
    child: str | None = None


class Group(_FilteredPath):
    """Children × bands of age or MLU × speakers. Each combination is a cell."""

    children: Annotated[Texts, Field(min_length=1)] | None = None
    speakers: Annotated[list[Annotated[str, AfterValidator(_normalize_speakers)]], _ONE_OR_MORE, _AS_LIST] = ["CHI"]
    ages: Annotated[list[AgeText], _ONE_OR_MORE, _AS_LIST] | None = None
    mlu: Annotated[list[Annotated[str, BeforeValidator(_normalize_mlu_band)]], _ONE_OR_MORE, _AS_LIST] | None = None
    words: Annotated[Count, Field(ge=MIN_WORDS)] | None = None
    fit_words: Annotated[Count, Field(ge=MIN_WORDS)] | None = None
    match_lengths: bool = True
    splits: Annotated[Count, Field(ge=2)] = SPLITS
    frames: Annotated[Texts, AfterValidator(_validate_frames)] = ["a|an _", "the _"]
    compare_input: bool = True
    growth: Annotated[Texts, _ONE_OR_MORE, AfterValidator(_validate_growth_measures)] = list(GROWTH_MEASURES)
    sampling: Sampling | None = None  # instead of the study's

    @model_validator(mode="after")
    def _check_disjoint_cells(self) -> Self:
        """Speech in two cells would count twice in the growth model."""
        if (self.ages is None) == (self.mlu is None):
            raise ValueError('give either ages, as in ages = ["2;0-2;3", "2;8-2;11"], or mlu = ["1.5-2", "2-2.5"]')
        for first, second in combinations(self.ages or self.mlu or (), 2):
            if _share_ages(first, second) if self.ages else _share_mlu(first, second):
                raise ValueError(f"the ranges {first} and {second} overlap; a transcript can be in one cell only")
        codes = split_list(self.speakers)
        if repeated := [code for code in codes if codes.count(code) > 1]:
            raise ValueError(f"speakers: {repeated[0]} is given twice")
        return self


class Gold(_Table):
    """Annotated utterances, and the keywords of `ubpcfg.validate` that select from them."""

    path: PathText
    child: str | None = None
    speaker: Texts | None = None
    age: AgeText | None = None
    max_words: Count | None = None


def _expand_path(value: Any) -> Any:
    return {"path": value} if isinstance(value, str) else value


class Sample(Source):
    hold_out: Annotated[float, BeforeValidator(_reject_boolean), AfterValidator(_validate_hold_out)] | None = None
    test: PathText | None = None
    sample_utterances: Count | None = None
    sample_words: Count | None = None
    sample_lengths: str | None = None  # the name of an earlier sample
    sample_vocabulary: Count | str | None = None  # a number of words, or the name of an earlier sample
    gold: Annotated[Gold, BeforeValidator(_expand_path)] | None = None

    @model_validator(mode="after")
    def _check_one_test_set(self) -> Self:
        if (self.hold_out is None) == (self.test is None):
            raise ValueError("give either hold_out, as in hold_out = 2, or the path of the test data as test")
        if self.gold and self.tokens != "words":
            raise ValueError(f"gold trees are over words, so they cannot be used with tokens = {self.tokens!r}")
        return self


class Development(Source):
    utterances: Count
    test_utterances: Count = 1000
    windows: Annotated[Count, Field(ge=2)] = 12
    sampling: Sampling = Sampling()


class _Analysis(_Table):
    samples: Annotated[Texts, Field(min_length=1)] | None = None
    sampling: Sampling = Sampling()


class Classes(_Analysis):
    conditions: Annotated[
        list[Annotated[list[str], BeforeValidator(_parse_classes)]], Field(min_length=1), BeforeValidator(_wrap_in_list)
    ] = [["noun", "propn"], ["noun", "propn", "verb"]]

    @field_validator("conditions", mode="before")
    @classmethod
    def _check_unambiguous(cls, value: Any) -> Any:
        if isinstance(value, list) and len(value) > 1 and all(isinstance(item, str) for item in value):
            raise ValueError('give each condition a list of its own, as in [["noun"], ["noun", "verb"]]')
        return value


class CrossValidation(_Analysis):
    folds: Annotated[Count, Field(ge=2)] = 5


class LearningCurves(_Analysis):
    sizes: Annotated[list[Count], Field(min_length=1), BeforeValidator(_wrap_in_list)] = [500, 1000, 2000, 4000]


class Grid(_Analysis):
    """Every other key is a setting of the model, with the values to try."""

    model_config = ConfigDict(extra="allow")

    @property
    def points(self) -> list[dict[str, Any]]:
        axes = {key: _wrap_in_list(values) for key, values in (self.model_extra or {}).items()}
        if not axes or not 1 <= math.prod(map(len, axes.values())) <= MAX_GRID_POINTS:
            raise ValueError(
                f"a grid needs 1 to {MAX_GRID_POINTS:,} combinations of settings, as in concentration = [100, 300]"
            )
        return [dict(zip(axes, map(_lower_text, values), strict=True)) for values in product(*axes.values())]


class Variant(_Table):
    """Every other key is a setting that differs from the built-in `variant`."""

    model_config = ConfigDict(extra="allow")

    name: Name
    variant: Annotated[str, BeforeValidator(_lower_text)] = "paper"
    sampling: Sampling | None = None  # instead of the study's
    sign_prior: PathText | None = None  # FILE.py:FUNCTION

    @property
    def settings(self) -> Settings:
        start = self.name if self.name in VARIANTS and "variant" not in self.model_fields_set else self.variant
        return Settings.of(start, **{key: _lower_text(value) for key, value in (self.model_extra or {}).items()})

    @model_validator(mode="after")
    def _check_feasible(self) -> Self:
        if self.settings != VARIANTS.get(self.name, self.settings) or (self.sign_prior and self.name in VARIANTS):
            raise ValueError(f"{self.name} is a built-in variant; give a changed one another name")
        return self


def _expand_variant_name(value: Any) -> Any:
    return {"name": _lower_text(value), "variant": value} if isinstance(value, str) else value


class StudyDesign(_Table):
    """A whole study. Analyses that need fits of their own use the first variant."""

    title: str = "A study of usage-based grammars"
    notes: Texts = []
    citations: Texts = []
    seed: Annotated[NonNegative, Field(lt=2**63)] = defaults.SEED
    variants: Annotated[
        list[Annotated[Variant, BeforeValidator(_expand_variant_name)]],
        Field(min_length=1),
        BeforeValidator(_wrap_in_list),
    ] = [Variant(name="paper")]
    abstract: Annotated[Literal["quick", "thorough", "none"], BeforeValidator(_lower_text)] = "quick"
    baselines: Annotated[Texts, AfterValidator(_validate_baselines)] = list(DEFAULT_BASELINES["order"])
    order: bool = True
    sampling: Sampling = Sampling()
    samples: dict[Name, Sample] = {}
    groups: dict[Name, Group] = {}
    classes: Classes | None = None
    cross_validation: CrossValidation | None = None
    learning_curves: LearningCurves | None = None
    development: dict[Name, Development] = {}
    grid: Annotated[list[Grid], BeforeValidator(_wrap_in_list)] = []

    @field_validator("samples", "groups", "development", mode="before")
    @classmethod
    def _check_named(cls, tables: Any, info: Any) -> Any:
        if not isinstance(tables, dict) or not all(isinstance(table, dict) for table in tables.values()):
            raise ValueError(f"give each one a name in its heading, as in [{info.field_name}.ada]")
        return tables

    @model_validator(mode="after")
    def _check_consistent(self) -> Self:
        if not self.samples and (self.analyses or self.development or not self.groups):
            raise ValueError("samples is missing; add a table such as [samples.ada]. Only [groups.NAME] needs none")
        baseline_names = {NGRAM, ABSTRACT, *(BASELINES[key] for key in self.baselines)}
        if conflicts := {variant.name for variant in self.variants} & baseline_names:
            raise ValueError(f"variants: {min(conflicts)!r} is the name of a baseline")
        for key, analysis in self.analyses:
            if unknown := set(analysis.samples or ()) - self.samples.keys():
                raise ValueError(f"{key}: there is no sample {min(unknown)!r}; choose from {', '.join(self.samples)}")
        try:
            for point in (point for grid in self.grid for point in grid.points):
                self.variants[0].settings.apply_changes(point)
        except ValueError as error:
            raise ValueError(f"grid: {error}") from None
        return self

    @property
    def analyses(self) -> list[tuple[str, Any]]:
        """The key and the table of each analysis that refits the samples."""
        tables = [(key, getattr(self, key)) for key in ("classes", "cross_validation", "learning_curves")]
        return [(key, table) for key, table in tables if table] + [("grid", grid) for grid in self.grid]
