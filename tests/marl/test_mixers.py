import itertools

import pytest
import torch

from marl.mixers import MIXERS
from marl.shapes import Shapes


def make(name, agents, seed=0, **options):
    torch.manual_seed(seed)
    return MIXERS[name](Shapes(agents, 3, 5, 5, 16, 8, 5), **options).double()


def inputs(records, agents):
    graph = (torch.rand(records, agents, agents) < 0.5) & ~torch.eye(agents, dtype=torch.bool)
    q, state = 5 * torch.randn(records, agents), torch.randn(records, agents, 5)
    return q.double(), state.double(), graph.double(), torch.ones(records, agents).double()


def fit(mixer, extra, predict, target, steps):
    """The summed squared error that training reaches."""
    optimiser = torch.optim.Adam([*mixer.parameters(), *extra], 0.02)
    for step in range(steps):
        optimiser.param_groups[0]["lr"] = 0.02 * (1 - step / steps)
        optimiser.zero_grad()
        error = (predict() - target).square().sum()
        error.backward()
        optimiser.step()
    return error.item()


@pytest.mark.parametrize("agents", [1, 2, 5])
@pytest.mark.parametrize("options", [{}, {"layers": 1}, {"layers": 3, "width": 40}], ids=str)
def test_graph_mixer_is_unchanged_when_agents_states_and_graph_are_permuted_together(agents, options):
    mixer = make("graph", agents, **options)
    q, state, graph, alive = inputs(50, agents)
    order = torch.randperm(agents)
    permuted = mixer(q[:, order], state[:, order], graph[:, order][:, :, order], alive)
    torch.testing.assert_close(permuted, mixer(q, state, graph, alive))


@pytest.mark.parametrize("name", MIXERS)
@pytest.mark.parametrize("seed", range(3))
def test_each_agents_best_move_is_the_teams_best(name, seed):
    mixer = make(name, 3, seed)
    with torch.no_grad():
        for weight in mixer.parameters():  # it must hold for any weights, and not just the first ones
            weight.normal_(0, 0.4)
    q, *rest = inputs(40, 3)
    (slopes,) = torch.autograd.grad(mixer(q.requires_grad_(), *rest).sum(), q)
    assert (slopes >= 0).all()

    table, agent = torch.randn(40, 3, 3).double(), torch.arange(3)
    every = torch.stack([mixer(table[:, agent, list(joint)], *rest) for joint in itertools.product(range(3), repeat=3)])
    torch.testing.assert_close(mixer(table.amax(-1), *rest), every.amax(0))


def test_graph_mixer_fits_a_target_that_depends_on_the_graph_and_qmix_cannot():
    edges = [[[0, 0], [0, 0]], [[0, 1], [0, 0]], [[0, 0], [1, 0]], [[0, 1], [1, 0]]]
    graph = torch.tensor(edges).double()
    q, state, alive = torch.tensor([[1.0, 2.0]] * 4).double(), torch.zeros(4, 2, 5).double(), torch.ones(4, 2).double()
    target = (graph @ q[..., None]).sum((1, 2))  # 0, 2, 1 and 3: any one number misses them by 5 in all
    errors = {}
    for name in ("graph", "qmix"):
        mixer = make(name, 2)
        errors[name] = fit(mixer, [], lambda mixer=mixer: mixer(q, state, graph, alive), target, 300)
    assert errors["graph"] < 0.02
    assert errors["qmix"] == pytest.approx(5, abs=0.01)


def test_a_value_flows_from_sender_to_receiver():
    mixer = make("graph", 2, layers=1)
    q, state, _, _ = inputs(1, 2)
    heard_by_0 = torch.tensor([[[0, 1], [0, 0]]]).double()
    slopes = [
        torch.autograd.grad(mixer(q.requires_grad_(), state, graph, torch.tensor([[1.0, 0.0]]).double()).sum(), q)[0]
        for graph in (heard_by_0, heard_by_0.mT)
    ]
    assert slopes[0][0, 1] > 0
    assert slopes[1][0, 1] == 0


@pytest.mark.parametrize(("name", "floor"), [("vdn", 1), ("qmix", 2 / 3), ("graph", 2 / 3)])
def test_xor_cannot_be_fitted_below_the_exact_error_floor(name, floor):
    mixer = make(name, 2)
    table = torch.randn(2, 2).double().requires_grad_()
    joint, rest = torch.tensor([[0, 0], [0, 1], [1, 0], [1, 1]]), inputs(1, 2)[1:]
    rest = [part.expand(4, *part.shape[1:]) for part in rest]
    target = torch.tensor([0.0, 1, 1, 0]).double()
    error = fit(mixer, [table], lambda: mixer(table[torch.arange(2), joint], *rest), target, 400)
    assert floor - 1e-9 <= error < 1.01
