"""The compiled loop against a plain loop over nn.GRUCell with autograd."""

import pytest
import torch


@pytest.mark.parametrize("algorithm", ["qmix", "clover", "tarmac_qmix", "qicm"])
@pytest.mark.parametrize(
    "case",
    [{}, {"content": False}, {"agents": 1}, {"agents": 7, "width": 20}, {"payload_bytes": 1}, {"payload_bytes": 70}],
    ids=str,
)
@pytest.mark.parametrize("density", [0, 0.6])
def test_states_and_gradients_equal_those_of_torch(bench, algorithm, case, density):
    made = bench(algorithm, **case)
    agent = made.learner.policy.agent
    batch = made.batch(*(made.episode(steps, density) for steps in (3, 7, 1, 7)))
    direction = torch.randn(batch.count, batch.agents, made.settings.width, generator=torch.Generator().manual_seed(0))
    results = []
    for agent.compiled in (True, False):
        _, features = agent.unroll(batch)
        gradients = torch.autograd.grad((features * direction).sum(), agent.parameters(), materialize_grads=True)
        results.append(dict(zip(dict(agent.named_parameters()), gradients, strict=True)) | {"features": features})
    torch.testing.assert_close(*results, rtol=1e-3, atol=2e-4)


def test_saturated_gates_stay_exact(bench):
    made = bench("qmix")
    agent = made.learner.policy.agent
    with torch.no_grad():
        agent.core.weight_ih *= 300
        batch = made.batch(made.episode(3))
        compiled = agent.unroll(batch)[0]
        agent.compiled = False
        torch.testing.assert_close(compiled, agent.unroll(batch)[0], rtol=0, atol=1e-4)
