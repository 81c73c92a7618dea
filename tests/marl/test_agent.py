"""What may reach an agent: only what was delivered, and only one step later."""

import numpy as np
import pytest
import torch

from marl.batch import Records
from marl.encoders import ENCODERS, Inbox
from marl.presets import ALGORITHMS
from marl.shapes import Shapes

TALKING = ["clover", "tarmac_qmix", "qicm", "pg_id"]
NEURAL = [name for name, preset in ALGORITHMS.items() if preset.family != "scripted"]


def features(made, episode):
    with torch.no_grad():
        return made.learner.policy.agent.unroll(made.batch(episode))[1]


def changed(before, after):
    """The (time, agent) pairs that differ."""
    return {tuple(pair) for pair in (before != after).any(-1).nonzero().tolist()}


@pytest.mark.parametrize("name", ENCODERS)
@pytest.mark.parametrize("count", [0, 1, 2, 40])
def test_an_encoder_takes_any_number_of_messages_in_any_order(name, count):
    torch.manual_seed(0)
    encoder = ENCODERS[name](Shapes(3, 4, 5, 5, 16, 8, 5))
    hidden, own = torch.randn(3, 16), torch.randn(3, 8)
    inbox = Inbox(torch.randint(2, (count,)), torch.randn(count, 8), torch.randn(count, 5))
    order = torch.randperm(count)
    heard = encoder(hidden, own, inbox)
    assert heard.shape == (3, 16)
    assert heard.isfinite().all()
    torch.testing.assert_close(encoder(hidden, own, Inbox(*(part[order] for part in inbox))), heard)
    torch.testing.assert_close(encoder(hidden, own, Inbox(*(part[:0] for part in inbox)))[2], heard[2])


@pytest.mark.parametrize("algorithm", TALKING)
def test_one_link_changes_only_its_receiver_from_the_step_at_which_it_arrives(bench, algorithm):
    made = bench(algorithm)
    quiet = made.episode(4, density=0)
    linked = quiet.copy()
    linked["graph"][2, 1, 0] = True  # sent by 0 at step 1, and so in 1's inbox at step 2
    differing = changed(features(made, quiet), features(made, linked))
    assert (2, 1) in differing
    assert differing <= {(2, 1), (3, 1), (4, 1)}


@pytest.mark.parametrize("algorithm", TALKING)
@pytest.mark.parametrize("compiled", [True, False])
def test_gradients_reach_a_sender_only_along_delivered_links(bench, algorithm, compiled):
    made = bench(algorithm)
    episode = made.episode(4, density=0)
    episode["graph"][2, 1, 0] = True
    episode["send"][2] = True  # 2 sent as well, but nobody decoded it
    batch, agent = made.batch(episode), made.learner.policy.agent
    agent.compiled = compiled
    batch.inputs.requires_grad_()
    (gradient,) = torch.autograd.grad(agent.unroll(batch)[1][2, 1, 0], batch.inputs)
    assert changed(gradient, 0) == {(0, 1), (1, 1), (2, 1), (0, 0), (1, 0)}


@pytest.mark.parametrize("algorithm", NEURAL)
def test_without_links_an_agent_depends_on_no_other_observation(bench, algorithm):
    made = bench(algorithm)
    episode = made.episode(4, density=0)
    other = episode.copy()
    other["observation"][:, 0] += 1
    other["state"] += 1
    other["positions_m"] += 1
    other["agents_m"] += 1
    assert {agent for _, agent in changed(features(made, episode), features(made, other))} == {0}


@pytest.mark.parametrize("algorithm", [*TALKING, "qmix", "pg_independent"])
def test_replay_recomputes_what_was_used_in_acting(bench, algorithm):
    made = bench(algorithm)
    episodes = [made.episode(steps) for steps in (2, 6, 4)]
    batch, agent = made.batch(*episodes), made.learner.policy.agent
    replayed = batch.unpack(agent.unroll(batch)[1].detach().numpy())
    for episode, expected in zip(episodes, replayed, strict=True):
        memory = None
        for t in range(len(episode)):
            with torch.no_grad():
                memory, acted = agent.step(Records(episode[t : t + 1], 100.0, batch.device), memory)
            np.testing.assert_allclose(acted[0], expected[t], atol=1e-5)


@pytest.mark.parametrize("payload_bytes", [1, 64])
def test_a_message_is_one_bounded_byte_for_each_byte_of_payload(bench, payload_bytes):
    agent = bench(payload_bytes=payload_bytes).learner.policy.agent
    message = agent.speak(torch.linspace(-30, 30, 3200).view(200, 16)).detach()
    assert message.shape == (200, payload_bytes)
    assert message.abs().max() <= 1
    torch.testing.assert_close((message + 1) * 127.5, ((message + 1) * 127.5).round())


@pytest.mark.parametrize(("switch", "field"), [("content", "observation"), ("headers", "positions_m")])
def test_content_and_headers_can_each_be_switched_off(bench, switch, field):
    reached = {}
    for on in (True, False):
        made = bench(**{switch: on})
        episode = made.episode(3, density=1)
        other = episode.copy()
        other[field][:, 0] += 5
        reached[on] = {agent for _, agent in changed(features(made, episode), features(made, other))} - {0}
    assert reached == {True: {1, 2}, False: set()}
