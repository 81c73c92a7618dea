"""Training and evaluating from Python. Input is checked, and the simulator started, before torch is imported."""

import csv
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from bridge.client import Client
from bridge.endpoint import DEFAULT_ENDPOINT
from marl.claim import claim, default_folder, earlier_run
from marl.presets import DEFAULT_ALGORITHM
from marl.recipes import recipe_for
from marl.run_config import RunConfig
from marl.run_folder import RunFolder
from marl.scores import Scores
from marl.settings import MAX_EPISODES, learner_settings, split_overrides
from marl.simulator import start_simulator
from marl.sizing import replay_notice
from marl.trained import open_trained
from scenarios.document import Override
from scenarios.errors import InputError
from scenarios.plugins import pack_plugins
from scenarios.scenario import Scenario, load_scenario, read_scenario

if TYPE_CHECKING:
    from marl.rollout import Round


def _ignore(*_: object) -> None:
    pass


def train(
    scenario: Scenario | str | Path | None,
    out: str | Path | None = None,
    *,
    algorithm: str | None = None,
    steps: int | None = None,
    seed: int | None = None,
    overrides: Sequence[Override] = (),
    config: Path | None = None,
    resume: bool = False,
    device: str = "cpu",
    connect: str | None = None,
    keys: Path | None = None,
    on_start: Callable[[RunFolder, int, str], None] = _ignore,
    on_progress: Callable[[int, Scores], None] = _ignore,
) -> Scores:
    """Train to the end and return the last evaluation. Without a scenario, use the simulator at `connect`.

    A resumed run keeps its own `algorithm`, `steps` and `seed` where those are None. `on_start` gets the run's
    folder, the steps already done and a line about the replay buffer; `on_progress`, the steps and latest scores.
    """
    name = Path(scenario).stem if isinstance(scenario, str | Path) else None
    for_scenario, for_learner = split_overrides(overrides)
    scenario = _own_scenario(scenario, for_scenario, connect, keys)
    if steps is not None and steps < 1:
        raise InputError("--steps: expected 1 or more")
    earlier = None if out is None else earlier_run(Path(out), resume)
    if earlier:
        algorithm, steps = algorithm or earlier.config.algorithm, steps or earlier.config.steps
        seed = earlier.config.seed if seed is None else seed
    algorithm, seed = algorithm or DEFAULT_ALGORITHM, seed or 0
    learner_settings(algorithm, {}, for_learner, config)  # refuses bad settings before any waiting
    if earlier and earlier.finished and scenario is None:  # its simulator may well have been stopped
        from marl.parts import saved_inputs

        settings = learner_settings(algorithm, earlier.config.scenario["game"], for_learner, config)
        learner_inputs, files = pack_plugins(saved_inputs(settings))
        earlier.check_same({"algorithm": algorithm, "seed": seed, "steps": steps, "learner": learner_inputs}, files)
        on_start(earlier, earlier.config.steps, "")
        return earlier.metrics()[-1]

    with _simulator(scenario, connect, keys) as client:
        game = client.spec.scenario["game"]
        settings = learner_settings(algorithm, game, for_learner, config)
        notice = replay_notice(settings, client.spec)

        from marl.build import build_learner, prepare_torch
        from marl.parts import saved_inputs
        from marl.training import Training

        steps = steps or recipe_for(game).steps
        wanted, files = RunConfig.of(algorithm, seed, steps, saved_inputs(settings), client.spec)
        learner = build_learner(settings, client.spec, seed, prepare_torch(device))
        stem = f"{name or game['kind'].rpartition(':')[2]}-{algorithm}-seed{seed}"
        path = default_folder(stem, resume) if out is None else Path(out)
        with claim(path, wanted, files, resume) as run:
            if run.finished:
                on_start(run, run.config.steps, "")
                return run.metrics()[-1]
            training = Training(run, settings, learner, client)
            on_start(run, training.clock.env_steps, notice)
            training.complete(on_progress)
            return training.rows[-1]


def _own_scenario(
    scenario: Scenario | str | Path | None, overrides: Sequence[Override], connect: str | None, keys: Path | None
) -> Scenario | None:
    if scenario is None:
        for override in overrides:
            raise InputError(
                f"{override.origin}: {override.key} belongs to the running simulator. "
                "Pass it to `channelsim run`, or give `marl train` a scenario"
            )
        return None
    if connect is not None or keys is not None:
        raise InputError("give a scenario, or --connect and --keys for a running simulator, but not both")
    if isinstance(scenario, Scenario):
        return read_scenario(scenario.document, overrides)
    return load_scenario(scenario, overrides)


@contextmanager
def _simulator(scenario: Scenario | None, connect: str | None, keys: Path | None) -> Iterator[Client]:
    with ExitStack() as stack:
        if scenario is not None:
            simulator = stack.enter_context(start_simulator(scenario))
            import_module("marl.kernels")  # while the simulator starts; torch would hold up a refusal for seconds
            connect = simulator.endpoint
        yield stack.enter_context(Client(connect or DEFAULT_ENDPOINT, keys))


def evaluate(
    run: str | Path,
    *,
    overrides: Sequence[Override] = (),
    episodes: int | None = None,
    seed: int | None = None,
    trace: Path | None = None,
    on_progress: Callable[[float], None] = _ignore,
) -> Scores:
    """Score a finished run. By default the episodes are those of its last evaluation."""
    if episodes is not None and not 1 <= episodes <= MAX_EPISODES:
        raise InputError(f"--episodes: expected 1 to {MAX_EPISODES:,}")
    with open_trained(run, overrides) as trained, ExitStack() as stack:
        count = episodes or trained.settings.final_episodes
        if trace:
            rows = csv.writer(stack.enter_context(trace.open("w", newline="")), lineterminator="\n")
            rows.writerow(["sender", "start_us", "end_us", "episode"])

        def watch(first_episode: int, played: "Round") -> None:
            if trace:
                rows.writerows(played.transmissions(first_episode))
            on_progress((first_episode + len(played.episodes)) / count)

        seed = trained.run.config.seed if seed is None else seed
        return trained.player.tally(seed, count, ["trace"] * bool(trace), watch).scores() | {"episodes": count}
