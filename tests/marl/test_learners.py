import numpy as np
import pytest
import torch

from marl.batch import Records
from marl.intrinsic import reward_additive_term
from marl.learner import Clock
from marl.optimiser import Diverged
from marl.presets import ALGORITHMS

NEURAL = [name for name, preset in ALGORITHMS.items() if preset.family != "scripted"]


def learn(made, episodes):
    """One update. Returns the loss and the weights after it."""
    made.learner.add(episodes)
    loss = made.learner.learn(Clock(10**6, env_steps=made.settings.steps_per_update), np.random.default_rng(0))
    return loss, torch.cat([weight.detach().flatten() for weight in made.learner.policy.parameters()])


def gradients(made, episodes):
    """What one update hands to the optimiser, by weight."""
    found, learner = {}, made.learner
    weights = dict(enumerate(learner.optimiser.weights))

    def keep(loss, learning_rate):
        found.update(zip(weights, torch.autograd.grad(loss, weights.values(), materialize_grads=True), strict=True))

    learner.optimiser.descend = keep
    learn(made, episodes)
    return found


@pytest.mark.parametrize("algorithm", NEURAL)
@pytest.mark.parametrize(("agents", "density"), [(3, 0), (3, 1), (1, 0)])
def test_every_algorithm_stays_finite_with_empty_or_full_inboxes_and_with_one_agent(bench, algorithm, agents, density):
    made = bench(algorithm, agents)
    before = torch.cat([weight.detach().flatten() for weight in made.learner.policy.parameters()])
    loss, weights = learn(made, [made.episode(steps, density) for steps in (1, 4)])
    assert np.isfinite(loss)
    assert weights.isfinite().all()
    assert not weights.equal(before)


@pytest.mark.parametrize("algorithm", ["clover", "pg_id", "pg_ar", "random"])
@pytest.mark.parametrize("epsilon", [0, 0.5, 1])
def test_no_forbidden_move_is_chosen_and_the_dead_never_send(bench, algorithm, epsilon):
    made = bench("clover")
    policy = bench(algorithm).learner.policy
    records = made.episode(500)
    records["action_mask"] = made.rng.random(records["action_mask"].shape) < 0.3
    records["action_mask"][..., 2] |= ~records["action_mask"].any(-1)
    records["alive"][:, 1] = False
    with torch.no_grad():
        (move, send), _ = policy.act(Records(records, 100.0, torch.device("cpu")), None, made.rng, epsilon)
    assert np.take_along_axis(records["action_mask"], move[..., None], -1).all()
    assert not send[:, 1].any()


def test_targets_use_the_next_steps_mask(bench):
    made = bench("vdn", agents=1, td_lambda=0, gamma=0.5)
    learner, episode = made.learner, made.episode(1)
    for allowed in range(4):
        episode["action_mask"][1] = np.arange(4) == allowed
        batch = made.batch(episode)
        graph = learner.mixer_graph(batch, made.rng)
        team = learner.team_value(batch, graph)
        expected = episode["reward"][1, 0] + 0.5 * team.scores[1, 0, allowed].item()
        assert learner.targets(batch, graph, team) == pytest.approx([expected], abs=1e-6)


def test_a_time_out_bootstraps_from_the_last_observation_and_graph_and_a_win_does_not(bench):
    made = bench()

    def target(episode):
        batch = made.batch(episode)
        graph = made.learner.mixer_graph(batch, made.rng)
        return made.learner.targets(batch, graph, made.learner.team_value(batch, graph))[-1]

    for terminated in (False, True):
        episode = made.episode(10, density=1, terminated=terminated)
        moved, cut = episode.copy(), episode.copy()
        moved["observation"][-1] += 1
        cut["graph"][-1] = False
        assert [target(other) == pytest.approx(target(episode), abs=1e-6) for other in (moved, cut)] == [terminated] * 2
    assert target(episode) == pytest.approx(episode["reward"][-1].sum(), abs=1e-5)


@pytest.mark.parametrize("algorithm", ["clover", "tarmac_qmix"])
def test_episodes_of_other_lengths_in_the_batch_change_no_episodes_loss(bench, algorithm):
    made = bench(algorithm)
    short, long = made.episode(2), made.episode(8)
    alone = [learn(bench(algorithm), [episode])[0] for episode in (short, long)]
    assert learn(made, [short, long])[0] == pytest.approx((2 * alone[0] + 8 * alone[1]) / 10, rel=1e-4)


@pytest.mark.parametrize("algorithm", ["clover", "qmix", "vdn", "clover_fullgraph", "qmix_iam", "pg_id"])
def test_a_dead_agent_adds_nothing_to_the_loss(bench, algorithm):
    episode = bench().episode(5)
    episode["alive"][:, 2] = episode["graph"][:, 2] = episode["graph"][:, :, 2] = False
    other = episode.copy()
    other["observation"][:, 2] += 3
    other["state"][:, 2] += 3
    other["move"][1:, 2] = 0
    torch.testing.assert_close(gradients(bench(algorithm), [other]), gradients(bench(algorithm), [episode]))


def test_the_mixer_gets_the_edge_that_filled_the_inbox(bench):
    episode = bench().episode(3, density=0)
    episode["graph"][2, 1, 0] = True
    edges = {}
    for algorithm in ("clover", "clover_nograph", "clover_fullgraph"):
        made = bench(algorithm)
        edges[algorithm] = made.learner.mixer_graph(made.batch(episode), made.rng).nonzero().tolist()
    assert edges["clover"] == [[2, 1, 0]]
    assert edges["clover_nograph"] == []
    assert len(edges["clover_fullgraph"]) == 4 * 6


def test_graph_noise_flips_edges_for_the_mixer_only(bench):
    made = bench(graph_noise=0.3)
    batch = made.batch(made.episode(2000))
    realised = batch.raw["graph"].copy()
    flipped = made.learner.mixer_graph(batch, made.rng).numpy() != realised
    assert flipped.sum() / (2001 * 6) == pytest.approx(0.3, abs=0.015)
    assert len(batch.links.sender) == realised.sum()


@pytest.mark.parametrize("base", ["vdn", "qmix", "clover"])
def test_iam_at_beta_zero_gives_the_ordinary_td_gradient(bench, base):
    made = bench(base)
    episodes = [made.episode(steps) for steps in (3, 6)]
    ordinary = gradients(made, episodes)
    torch.testing.assert_close(gradients(bench(f"{base}_iam", intrinsic_beta=0), episodes), ordinary)
    with pytest.raises(AssertionError):
        torch.testing.assert_close(gradients(bench(f"{base}_iam", intrinsic_beta=1), episodes), ordinary)


def test_iam_gives_each_agent_its_own_error_and_the_mixer_their_mean(bench):
    made = bench(agents=2)
    q, weight = torch.ones(2, 2, requires_grad=True), torch.tensor([2.0, 5.0], requires_grad=True)
    total, bonus = q @ weight, torch.tensor([[1.0, 3.0]])
    td_loss = (total[0] - 3).square() / 2  # the team's error is 4, so the agents' are 3 and 1
    term = reward_additive_term(made.batch(made.episode(1)), q, total, bonus, torch.ones(1))
    d_q, d_weight = torch.autograd.grad(td_loss + term, [q, weight])
    assert d_q[0].tolist() == [3 * 2, 1 * 5]
    assert d_weight.tolist() == [2, 2]


def test_iam_surprise_is_the_mean_distance_to_its_own_and_its_senders_predictions(bench):
    made = bench("clover_iam")
    episode = made.episode(1, density=0)
    episode["graph"][1, 0, 2] = True
    predicted = torch.tensor([[3.0, 4.0], [0.0, 1.0], [0.0, 7.0]]).expand(2, 3, 2)
    surprise = made.learner.action_model.surprise(made.batch(episode), torch.zeros(2, 3, 2), None, predicted)
    assert surprise.tolist() == [[5, 1, 7], [6, 1, 7]]


@pytest.mark.parametrize("algorithm", ["clover", "pg_id"])
def test_a_loss_that_is_not_finite_stops_before_any_weight_changes(bench, algorithm):
    made = bench(algorithm)
    episode = made.episode(3)
    episode["observation"][1, 0, 0] = np.nan
    with pytest.raises(Diverged):
        learn(made, [episode])
    torch.testing.assert_close(made.learner.state_dict(), bench(algorithm).learner.state_dict(), rtol=0, atol=0)


def test_pg_ar_sees_only_the_moves_chosen_before_its_own(bench):
    head = bench("pg_ar").learner.policy.head
    features, move = torch.randn(1, 3, 16), torch.tensor([[0, 1, 2]])
    ahead = torch.tensor([[[False, False, True], [True, False, True], [False, False, False]]])  # the order 2, 0, 1
    reached = [
        (head(features, move + (torch.arange(3) == mover), ahead) != head(features, move, ahead)).any(-1)[0].tolist()
        for mover in range(3)
    ]
    assert reached == [[False, True, False], [False, False, False], [True, True, False]]


@pytest.mark.parametrize("hops_on", ["mesh", "graph"])
@pytest.mark.parametrize("hops", [1, 2, 3])
def test_a_k_hop_critic_sees_exactly_the_states_within_k_hops(bench, hops, hops_on):
    made = bench("khop_ac", agents=6, hops=hops, hops_on=hops_on)
    episode, critic = made.episode(1, density=0), made.learner.critic
    episode["graph"] = np.eye(6, k=-1, dtype=bool)  # each decodes the one before it; the mesh is the same line
    other = episode.copy()
    other["state"][:, 1] += 1
    values = [critic(critic.view(made.batch(records)))[0] for records in (episode, other)]
    reached = (values[0] != values[1]).nonzero()[:, 0].tolist()
    assert reached == list(range(0 if hops_on == "mesh" else 1, 2 + hops))
