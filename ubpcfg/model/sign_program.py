"""A user's sign prior as a function of one unconstrained vector, and its validation."""

import math
import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from threading import RLock
from typing import Any, NamedTuple

import cloudpickle
import numpy as np
import pyro
import torch
from pyro.distributions.util import scale_and_mask
from pyro.poutine.messenger import Messenger
from pyro.poutine.util import site_is_subsample
from torch import Tensor
from torch.distributions import biject_to

from ubpcfg.errors import InputError
from ubpcfg.model.base import assign_base_groups, normalize_log_weights
from ubpcfg.model.priors import SignPrior
from ubpcfg.model.problem import Problem
from ubpcfg.model.signs import Signs

MAX_LATENT_VALUES = 100  # each is diagnosed and plotted, and NUTS has a dense metric over them
_PROBE_COUNT = 3
_PYRO_LOCK = RLock()  # Pyro's handlers and PyTorch's generator are global, and a Dask worker has several threads


class ProgramOutput(NamedTuple):
    log_weights: Tensor  # by sign: log P0 up to a constant
    log_prior: Tensor  # the density of the unconstrained vector
    values: dict[str, Tensor]  # by latent site


@dataclass(frozen=True, eq=False)
class SignProgram:
    """A sign prior with its argument. A *position* holds the unconstrained values of all latent sites, in order."""

    function: Callable[[Signs], Tensor]
    signs: Signs
    unconstrained_shapes: dict[str, torch.Size]

    @property
    def dimension(self) -> int:
        return sum(shape.numel() for shape in self.unconstrained_shapes.values())

    def evaluate(self, position: Tensor) -> ProgramOutput:
        """Run the function with its sites at `position`."""
        shapes = self.unconstrained_shapes
        parts = position.split([shape.numel() for shape in shapes.values()])
        unconstrained = {name: part.reshape(shapes[name]) for name, part in zip(shapes, parts, strict=True)}
        with _Substitution(unconstrained) as substitution:
            log_weights = self.function(self.signs)
        if len(substitution.values) != len(shapes):
            raise InputError(f"the sign prior must sample each of its sites in every call: {', '.join(shapes)}")
        return ProgramOutput(log_weights, sum(substitution.log_terms, position.new_zeros(())), substitution.values)


class _Substitution(Messenger):
    """Sets the latent sites and collects the log density, at a fraction of the cost of `condition` and `trace`."""

    def __init__(self, unconstrained: dict[str, Tensor]) -> None:
        super().__init__()
        self._unconstrained = unconstrained
        self.values: dict[str, Tensor] = {}
        self.log_terms: list[Tensor] = []

    def _pyro_sample(self, site: dict[str, Any]) -> None:
        if site_is_subsample(site):
            return
        name = site["name"]
        if not site["is_observed"]:
            if name not in self._unconstrained:
                raise InputError(f"the sign prior must sample the same sites in every call, but {name!r} is new")
            transform = biject_to(site["fn"].support)
            site["value"] = self.values[name] = transform(self._unconstrained[name])
            if site["value"] is not self._unconstrained[name]:
                self.log_terms.append(transform.log_abs_det_jacobian(self._unconstrained[name], site["value"]).sum())
        self.log_terms.append(scale_and_mask(site["fn"].log_prob(site["value"]), site["scale"], site["mask"]).sum())


class _GradientTracking(Messenger):
    """Marks the sampled values, so that `Signs.get_feature` can refuse a feature that depends on one."""

    def _pyro_post_sample(self, site: dict[str, Any]) -> None:
        if not site["is_observed"] and site["value"].is_floating_point():
            site["value"] = site["value"].detach().double().requires_grad_()


@contextmanager
def isolate_pyro(seed: int) -> Iterator[None]:
    """Run Pyro code reproducibly: with its own random stream, on one thread, and without outer handlers."""
    with _PYRO_LOCK, pyro.poutine.block(), pyro.validation_enabled(False), torch.enable_grad():
        generator_state = torch.get_rng_state()
        thread_count = torch.get_num_threads()
        torch.default_generator.manual_seed(seed)
        torch.set_num_threads(1)
        try:
            yield
        finally:
            torch.set_rng_state(generator_state)
            torch.set_num_threads(thread_count)


def load_program(prior: SignPrior) -> SignProgram:
    """Return the function of a prior that was given in this process or sent to it."""
    if not prior.pickled_program:
        raise InputError(f"a run file does not hold the code of the sign prior {prior.name}; pass the function again")
    return pickle.loads(prior.pickled_program)


def inspect_sign_prior(
    problem: Problem, function: Callable[[Signs], Tensor], reserved_names: set[str]
) -> tuple[SignPrior, np.ndarray]:
    """Validate a sign prior by running it at several values of its sites.

    Parameters
    ----------
    problem
        Gives the candidate signs.
    function
        The user's Pyro function.
    reserved_names
        Names that its sites may not have.

    Returns
    -------
    SignPrior
    numpy.ndarray
        Its log P0 by sign, at one value of the sites.
    """
    name = getattr(function, "__name__", type(function).__name__)
    try:
        with isolate_pyro(seed=0):
            signs = Signs(problem)
            sites = _list_latent_sites(function, signs, reserved_names)
            shapes = {key: biject_to(site["fn"].support).inv(site["value"]).shape for key, site in sites.items()}
            program = SignProgram(function, signs, shapes)
            fingerprint, log_base = _probe_program(program, assign_base_groups(problem.inventory, problem.settings))
        pickled_program = cloudpickle.dumps(program)
    except InputError as error:
        raise InputError(f"sign prior {name}: {error}") from None
    except Exception as error:  # the user's code may raise anything
        raise InputError(f"sign prior {name}: {type(error).__name__}: {error}") from error
    site_shapes = {key: list(site["value"].shape) for key, site in sites.items()}
    return SignPrior(name, site_shapes, fingerprint, pickled_program), log_base


def _list_latent_sites(function: Callable[[Signs], Tensor], signs: Signs, reserved_names: set[str]) -> dict[str, Any]:
    with pyro.poutine.trace() as tracer, _GradientTracking():
        function(signs)
    sites = {}
    for name, site in tracer.trace.nodes.items():
        if site["type"] == "param":
            raise InputError(f"{name!r} is a pyro.param, which NUTS cannot learn; give it a prior with pyro.sample")
        if site_is_subsample(site):
            if site["fn"].subsample_size not in (None, site["fn"].size):
                raise InputError(f"the plate {name!r} subsamples, which NUTS does not allow")
        elif not site["is_observed"]:
            sites[name] = site
    for name, site in sites.items():
        if site["fn"].support.is_discrete:
            raise InputError(f"the site {name!r} is discrete, and NUTS needs continuous sites; sum over its values")
        if name in reserved_names or not name.isidentifier():
            raise InputError(f"the site {name!r} needs another name: an identifier that the model does not use already")
    value_count = sum(site["value"].numel() for site in sites.values())
    if value_count > MAX_LATENT_VALUES:
        raise InputError(f"its sites have {value_count:,} values, past the limit of {MAX_LATENT_VALUES}")
    return sites


def _probe_program(program: SignProgram, groups: np.ndarray) -> tuple[list[float], np.ndarray]:
    """Check the output at fixed positions. Return the fingerprint, and log P0 at the last of them."""
    projection = np.sin(np.arange(1, len(groups) + 1))  # any fixed vector that no feature resembles
    fingerprint = []
    for probe_index in range(_PROBE_COUNT):
        position = torch.tensor(np.sin((probe_index + 1.0) * np.arange(1, program.dimension + 1)), requires_grad=True)
        output = program.evaluate(position)
        _check_output(program, output)
        if not torch.equal(output.log_weights, program.evaluate(position).log_weights):
            raise InputError("two calls with the same sites gave different results; use pyro.sample for randomness")
        if program.dimension:
            _check_gradient(output, position)
        log_base = normalize_log_weights(output.log_weights.detach().double().numpy(), groups)
        fingerprint += [float(log_base @ projection), output.log_prior.item()]
    return fingerprint, log_base


def _check_output(program: SignProgram, output: ProgramOutput) -> None:
    log_weights = output.log_weights
    expected_shape = (len(program.signs),)
    if not isinstance(log_weights, Tensor):
        raise InputError(f"it must return a tensor of shape {expected_shape}, not a {type(log_weights).__name__}")
    if log_weights.shape != expected_shape:
        raise InputError(
            f"it must return a value for each sign, shape {expected_shape}, not {tuple(log_weights.shape)}"
        )
    values = ", ".join(f"{name} = {value.detach().numpy().round(3)}" for name, value in output.values.items())
    context = f" at {values}" if values else ""
    if not log_weights.isfinite().all():
        sign = int((~log_weights.isfinite()).nonzero()[0])
        text = program.signs.text[sign]
        raise InputError(f'it returned {log_weights[sign].item()} for "{text}"{context}; log P0 must be finite')
    if not math.isfinite(output.log_prior.item()):
        raise InputError(f"the log density of its sites is {output.log_prior.item()}{context}")


def _check_gradient(output: ProgramOutput, position: Tensor) -> None:
    if not output.log_weights.requires_grad:
        raise InputError("its result has no gradient with respect to its sites; compute it with torch, not NumPy")
    (gradient,) = torch.autograd.grad(output.log_weights.sum() + output.log_prior, position)
    if not gradient.isfinite().all():
        raise InputError("its gradient with respect to its sites is NaN or infinite")
