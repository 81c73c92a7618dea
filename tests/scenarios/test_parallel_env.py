from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pettingzoo.test import parallel_api_test, parallel_seed_test

import channelsim
from scenarios.errors import InputError
from scenarios.scenario import bundled_scenarios

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("name", [*bundled_scenarios(), EXAMPLES / "own_mac.yaml", EXAMPLES / "simple_spread.yaml"])
def test_it_passes_pettingzoos_own_tests(name):
    parallel_api_test(channelsim.parallel_env(name), num_cycles=70)
    parallel_seed_test(lambda: channelsim.parallel_env(name))


def test_a_message_arrives_one_step_later_rounded_to_bytes():
    env = channelsim.parallel_env("pursuit")
    first, _ = env.reset(seed=0)
    message = np.linspace(-1.5, 1.5, 64)
    actions = {name: {"move": 0} for name in env.agents} | {"agent_2": {"move": 0, "send": 1, "message": message}}
    seen, _, _, _, infos = env.step(actions)
    assert not first["agent_0"]["inbox"].any() and not seen["agent_2"]["inbox"].any()
    assert seen["agent_0"]["heard"].tolist() == [0, 0, 1, 0]
    assert_allclose(seen["agent_0"]["inbox"][2], message.clip(-1, 1), atol=1.001 / 255)
    assert seen["agent_0"]["positions_m"].any(1).tolist() == [True, False, True, False]
    assert infos["agent_0"]["outcomes"]["delivered"] == 3
    assert all(env.observation_space(name).contains(seen[name]) for name in seen)
    assert env.state_space.contains(env.state())


@pytest.mark.parametrize(("protocol", "wins"), [("p_csma", range(60, 61)), ("silent", range(10, 31))])
def test_a_secret_passes_only_over_the_channel(protocol, wins):
    env = channelsim.parallel_env(
        EXAMPLES / "own_game.yaml", {"channel.mac.protocol": protocol, "channel.payload_bytes": 3}
    )
    total = 0
    for episode in range(60):
        seen, _ = env.reset(seed=None if episode else 0)
        seen, *_ = env.step({"agent_0": {"move": 0, "message": seen["agent_0"]["observation"]}, "agent_1": {"move": 0}})
        _, rewards, *_ = env.step({"agent_0": {"move": 0}, "agent_1": {"move": seen["agent_1"]["inbox"][0].argmax()}})
        total += sum(rewards.values())
    assert total in wins


def listener_return(protocol, episodes=30):
    """A scripted listener steers for the landmark that it was told, or else for the middle of all three."""
    env = channelsim.parallel_env("speaker_listener", {"channel.mac.protocol": protocol, "channel.payload_bytes": 3})
    pushes, total = 0.12 * np.array([(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1)]), 0
    for episode in range(episodes):
        seen, _ = env.reset(seed=episode)
        while env.agents:
            listener = seen["agent_1"]
            velocity, landmarks = listener["observation"][:2], listener["observation"][2:8].reshape(3, 2)
            goal = landmarks[listener["inbox"][0].argmax()] if listener["heard"][0] else landmarks.mean(0)
            move = np.square(goal - velocity / 4 - pushes).sum(1).argmin()
            speech = {"move": 0, "message": seen["agent_0"]["observation"][:3]}
            seen, rewards, *_ = env.step({"agent_0": speech, "agent_1": {"move": move}})
            total += sum(rewards.values())
    return total / episodes


def test_a_listener_who_hears_the_speaker_beats_one_who_does_not():
    assert listener_return("p_csma") > listener_return("silent") + 3


def test_a_seed_fixes_the_sequence_of_episodes():
    env = channelsim.parallel_env("pursuit", ["game.size=20"])
    states = [env.reset(seed=seed) and env.state() for seed in (0, None, 0, None)]
    assert_array_equal(states[:2], states[2:])
    assert (states[0] != states[1]).any()


@pytest.mark.parametrize("action", [3, {"move": 5}, {"move": 0, "message": [1, 2]}, {"move": 0, "mesage": 1}, None])
def test_a_bad_action_names_its_agent(action):
    env = channelsim.parallel_env("pursuit")
    env.reset(seed=0)
    with pytest.raises(ValueError, match="agent_1: expected"):
        env.step({name: {"move": 0} for name in env.agents} | {"agent_1": action})


def test_fixed_traffic_is_no_game():
    with pytest.raises(InputError, match="no game"):
        channelsim.parallel_env(EXAMPLES / "hidden_terminal.yaml")
