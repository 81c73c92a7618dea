import copy

import pytest
import torch

from marl.optimiser import Adam
from marl.soap import LONGEST_SIDE, Soap


def noise(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


def rotation(size, seed):
    return torch.linalg.qr(noise(size, size, seed=seed)).Q


def descend(optimiser, loss, steps, learning_rate=0.05):
    for step in range(steps):
        optimiser.descend(loss(), learning_rate * (1 - step / steps))


@pytest.mark.parametrize(("kind", "shape"), [(Adam, (3, 4)), (Soap, (5,)), (Soap, (1, 5)), (Soap, ())])
def test_without_axes_to_turn_the_steps_are_those_of_torchs_adam(kind, shape):
    ours, theirs = (noise(*shape).requires_grad_() for _ in range(2))
    optimiser, reference = kind([ours], 1e9), torch.optim.Adam([theirs], 0.01, (0.9, kind.square_decay))
    for _ in range(25):
        optimiser.descend(ours.pow(4).sum(), 0.01)
        reference.zero_grad()
        theirs.pow(4).sum().backward()
        reference.step()
    torch.testing.assert_close(ours, theirs)


def test_soaps_first_step_is_the_gradient_with_all_singular_values_made_one():
    left, right = rotation(4, 1), rotation(4, 2)
    gradient = left @ torch.diag(torch.tensor([8.0, 4, 2, 1])) @ right * 1e-5  # rounding then stays under Adam's eps
    weight = torch.zeros(4, 4, requires_grad=True)
    Soap([weight], 1e9).descend((weight * gradient).sum(), 1.0)
    torch.testing.assert_close(weight.detach(), -left @ right, atol=0.01, rtol=0)


def test_soap_fits_correlated_inputs_that_hold_adam_back():
    inputs, truth = noise(64, 8) * torch.logspace(0, -2, 8) @ rotation(8, 1), noise(8, 6, seed=2)

    def error(kind):
        weight = torch.zeros(8, 6, requires_grad=True)
        descend(kind([weight], 10), lambda: (inputs @ (weight - truth)).square().mean(), 300)
        return (weight - truth).norm().item() / truth.norm().item()

    assert error(Soap) < 0.01
    assert error(Adam) > 0.2


@pytest.mark.parametrize("shape", [(2, 3, 4), (LONGEST_SIDE + 1, 2)])
def test_soap_goes_on_exactly_from_its_state_and_bears_an_unused_weight(shape):
    weights = [noise(*shape).requires_grad_(), torch.ones(3, 3, requires_grad=True)]
    first = Soap(weights, 10)
    descend(first, lambda: weights[0].pow(4).sum(), 30)
    second = Soap(copy.deepcopy(weights), 10)
    second.load_state_dict(first.state_dict())
    for optimiser in (first, second):
        descend(optimiser, lambda own=optimiser.weights[0]: own.pow(4).sum(), 30)
    assert torch.equal(weights[0], second.weights[0])
    assert weights[0].abs().max() < noise(*shape).abs().max()
    assert torch.equal(weights[1], torch.ones(3, 3))
