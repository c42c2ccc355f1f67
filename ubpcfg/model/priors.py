"""The priors that a user can replace, as plain data: the Pyro model and the compiled sampler read the same values."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ubpcfg.errors import InputError

_PARAMETER_NAMES = {
    "InverseGamma": ("concentration", "rate"),
    "LogNormal": ("loc", "scale"),
    "Beta": ("concentration1", "concentration0"),
}
_MIN_INVERSE_GAMMA_SHAPE = 1.0  # below it, an empty category's concentration can be drawn as infinite
_FINGERPRINT_TOLERANCE = 1e-6  # machines round differently


class Hyperprior(NamedTuple):
    """A Pyro distribution, by the name of its class and its two arguments."""

    family: str
    parameters: tuple[float, float]

    def __str__(self) -> str:
        return f"{self.family}({self.parameters[0]:g}, {self.parameters[1]:g})"


@dataclass(frozen=True)
class SignPrior:
    """A user's Pyro function from the candidates' features to log P0."""

    name: str
    site_shapes: dict[str, list[int]]  # of its latent sites, in the order of sampling
    fingerprint: list[float]  # projections of its output and its log density at fixed values of the sites
    pickled_program: bytes = field(default=b"", repr=False)  # a `SignProgram`; a run file never holds it

    def matches(self, other: SignPrior) -> bool:
        """Return whether two functions have the same sites and, where they were probed, the same values."""
        return list(self.site_shapes.items()) == list(other.site_shapes.items()) and all(
            math.isclose(*pair, rel_tol=_FINGERPRINT_TOLERANCE, abs_tol=_FINGERPRINT_TOLERANCE)
            for pair in zip(self.fingerprint, other.fingerprint, strict=True)
        )


def read_hyperpriors(distributions: Mapping[str, Any], defaults: Mapping[str, Hyperprior]) -> dict[str, Hyperprior]:
    """Convert Pyro distributions that replace some of a model's hyperpriors.

    Parameters
    ----------
    distributions
        By site of the Pyro model: a distribution of the default's family, with scalar parameters.
    defaults
        The model's own hyperpriors.

    Returns
    -------
    dict
        A `Hyperprior` for each of `distributions`.
    """
    hyperpriors = {}
    for name, distribution in distributions.items():
        if name not in defaults:
            choice = f"choose from {', '.join(defaults)}" if defaults else "it learns none; set learn = true"
            raise InputError(f"hyperpriors: the model has no hyperparameter site {name!r}; {choice}")
        family = defaults[name].family
        if type(distribution).__name__ != family or distribution.batch_shape:
            raise InputError(f"hyperpriors: {name} needs a scalar pyro.distributions.{family}, not {distribution!r}")
        first, second = (float(getattr(distribution, parameter)) for parameter in _PARAMETER_NAMES[family])
        hyperpriors[name] = Hyperprior(family, (first, second))
        if not math.isfinite(first + second) or (family == "InverseGamma" and first < _MIN_INVERSE_GAMMA_SHAPE):
            raise InputError(
                f"hyperpriors: {name} is {hyperpriors[name]}; the parameters must be finite, "
                f"and an InverseGamma's shape at least {_MIN_INVERSE_GAMMA_SHAPE:g}"
            )
    return hyperpriors
