"""What Pyro's own tools expect of a model and a distribution."""

import pickle

import pyro
import pyro.distributions as dist
import pytest
import torch
from pyro.infer import Predictive, Trace_ELBO
from pyro.infer.autoguide import AutoNormal
from pyro.infer.inspect import get_model_relations

from ubpcfg.model.custom import apply_priors
from ubpcfg.model.generative import model
from ubpcfg.model.problem import Problem
from ubpcfg.model.settings import Settings
from ubpcfg.model.space import Space
from ubpcfg.model.utterances import Utterances
from ubpcfg.sampler.kernel import GibbsKernel
from ubpcfg.storage.schedule import Segment

SENTENCES = [tuple(line) for line in ("ab", "ac", "db", "abc", "b", "c")]


def build_space(has_sign_prior=False, **settings):
    def weigh_length(signs):
        return pyro.sample("length_weight", dist.Normal(0.0, 1.0)) * signs.word_count

    problem = Problem.of(SENTENCES, Settings(max_categories=2, **settings))
    return Space(apply_priors(problem, weigh_length if has_sign_prior else None))


def draw_parameters(space, batch_shape):
    shapes = [(3, len(space.slot_counts)), *((3, len(signs)) for signs in space.signs.values()), (space.contexts, 2)]
    return [torch.randn(*batch_shape, *shape, dtype=torch.double).log_softmax(-1).requires_grad_() for shape in shapes]


def build_utterances(space, parameters):
    return Utterances(space, parameters[0], parameters[1:-1], parameters[-1])


def test_a_used_space_and_a_kernel_pickle_with_a_local_sign_prior():
    space = build_space(has_sign_prior=True)
    trace = pyro.poutine.trace(model).get_trace(space, space.observed)
    log_prob = trace.log_prob_sum()
    copy, kernel = pickle.loads(pickle.dumps((space, GibbsKernel(space.problem))))
    assert (
        pyro.poutine.trace(pyro.poutine.replay(model, trace)).get_trace(copy, copy.observed).log_prob_sum() == log_prob
    )
    result = kernel.sample_segment(kernel.initialize_chain(seed=0, chain_index=0), Segment(0, 1, thin=1), warmup=0)
    assert "length_weight" in result.quantities


def test_batched_parameters_have_the_values_and_gradients_of_each_element():
    space = build_space()
    pyro.set_rng_seed(0)
    parameters = [*draw_parameters(space, (4, 1))[:-1], draw_parameters(space, ())[-1]]  # π is broadcast
    actual = build_utterances(space, parameters).log_prob(space.observed)
    elements = [[*(values[index, 0] for values in parameters[:-1]), parameters[-1]] for index in range(4)]
    expected = torch.stack([build_utterances(space, element).log_prob(space.observed) for element in elements])
    torch.testing.assert_close(actual, expected)
    weights = torch.randn_like(actual)
    torch.testing.assert_close(*(torch.autograd.grad(value, parameters, weights) for value in (actual, expected)))
    expanded = build_utterances(space, elements[0]).expand((5,))
    torch.testing.assert_close(expanded.log_prob(space.observed[0]), expected[0, 0].expand(5))


def test_each_batch_element_generates_from_its_own_grammar():
    space = build_space()
    parameters = [values.detach() for values in draw_parameters(space, (2,))]
    parameters[0][:] = torch.eye(len(space.slot_counts))[0].log()  # no slots
    parameters[1][:] = torch.eye(len(space.signs[0]))[:2, None].log()  # element i has only the i-th concrete sign
    expected = [space.problem.inventory.get_symbols(sign) for sign in space.signs[0][:2]]
    assert space.decode(build_utterances(space, parameters).sample((3,))) == 3 * expected


@pytest.mark.parametrize("options", [{}, {"has_sign_prior": True}, {"prior": "pitman-yor", "learn": True}], ids=str)
def test_predictive_runs_in_parallel(options):
    space = build_space(**options)
    pyro.set_rng_seed(0)
    samples = Predictive(model, num_samples=4, parallel=True)(space, 5)
    assert samples.pop("utterances").shape == (4, 5, 30)
    assert Predictive(model, samples, parallel=True)(space, 5)["utterances"].shape == (4, 5, 30)


def test_vectorized_particles_score_as_single_ones_do():
    space = build_space(has_sign_prior=True, concentration=50)
    pyro.set_rng_seed(0)
    with pyro.get_param_store().scope():
        guide = AutoNormal(model, init_scale=1e-9)  # so that all particles are the same point
        elbos = [Trace_ELBO(3, max_plate_nesting=1, vectorize_particles=vectorize) for vectorize in (False, True)]
        model_traces = [next(elbo._get_traces(model, guide, (space, space.observed), {}))[0] for elbo in elbos]
    assert model_traces[1].log_prob_sum().item() == pytest.approx(3 * model_traces[0].log_prob_sum().item())


def test_the_graph_has_the_parents_of_the_papers_figure():
    space = build_space(has_sign_prior=True)
    parents = get_model_relations(model, (space, space.observed))["sample_sample"]
    phi_sites = [f"log_phi_{slot_count}" for slot_count in space.slot_counts]
    expected = {name: set() for name in ("length_weight", "sticks", "concentrations", "log_sigma")}
    expected |= {name: {"concentrations", "length_weight"} for name in phi_sites}
    expected |= {"log_pi": {"sticks"}, "utterances": {"log_sigma", "log_pi", *phi_sites}}
    assert {name: set(names) for name, names in parents.items()} == expected
