"""The one training loop: collect, update, evaluate, and save."""

import copy
import shlex
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace

import torch

from bridge.errors import BridgeError
from bridge.records import Worlds
from marl.board import Board
from marl.interrupts import Interrupts
from marl.learner import Clock, Learner
from marl.rollout import Player
from marl.run_folder import CHECKPOINT, CURVES, JOINT_ACTIONS, METRICS, POLICY, RunFolder
from marl.scores import Scores, Tally
from marl.settings import LearnerSettings
from marl.storage import load_arrays, save_arrays, write_whole
from marl.streams import Stream, seeded_torch, stream
from marl.weights import arrays_of, load_into, under

LEAST_ROUNDS = 20
WORK_PER_SAVE = 100  # checkpoints come as often as 1% of the time allows
CURVES_EVERY_S = 120


class Training:
    """A turn of the loop makes only whole updates and whole rounds, so a checkpoint may follow any turn.

    An off-policy learner updates in a second thread while the next round is played. The `actor` plays it with the
    weights as they stood when the last round ended, so the timing of the two threads decides nothing.
    """

    def __init__(self, run: RunFolder, settings: LearnerSettings, learner: Learner, worlds: Worlds) -> None:
        self.run, self.settings, self.learner = run, settings, learner
        self.player = Player(worlds, learner.policy, learner.record, learner.device)
        self.actor = replace(self.player, policy=copy.deepcopy(learner.policy)) if learner.off_policy else self.player
        self.updater = ThreadPoolExecutor(1, initializer=torch.set_num_threads, initargs=(1,))
        self.seed, self.clock = run.config.seed, Clock(run.config.steps)
        self.rows: list[Scores] = []
        self.loss: float | None = None
        # A short run takes fewer worlds at a time, so that it still has rounds to evaluate between.
        self.worlds = max(1, min(settings.worlds, self.clock.steps // (LEAST_ROUNDS * worlds.spec.step_limit)))
        self.started_s = self.save_due_s = self.drawn_s = time.monotonic()
        if (run.path / CHECKPOINT).exists():
            self.load()
        self.board = Board(run.path / "tensorboard", self.rows) if settings.tensorboard else None

    def complete(self, on_progress: Callable[[int, Scores], None]) -> None:
        with Interrupts() as interrupts:
            try:
                while self.turn(interrupts):
                    on_progress(self.clock.env_steps, self.rows[-1])
                    if time.monotonic() >= self.save_due_s:
                        self.save()
            except (KeyboardInterrupt, BridgeError) as error:
                self.save()
                error.args = (f"{error}\n{self.where_saved()}".lstrip(),)
                raise
            finally:
                self.updater.shutdown()
                if self.board:
                    self.board.close()
            self.finish()

    def turn(self, interrupts: Interrupts) -> bool:
        """Do the next thing that is due. Only playing may be interrupted, since it changes nothing until it ends."""
        clock, learner = self.clock, self.learner
        interrupts.check()
        last = clock.env_steps >= clock.steps
        evaluation_due = not self.rows or self.stage(clock.env_steps) > self.stage(self.rows[-1]["env_steps"] or 0)
        if learner.updates_due(clock) > 0 and (evaluation_due or not learner.off_policy):
            self.update()
        elif evaluation_due:
            with interrupts.allowed():
                tally = self.player.tally(
                    self.seed, self.settings.final_episodes if last else self.settings.eval_episodes
                )
            self.record(tally)
        elif not last:
            self.play_round(interrupts)
        else:
            return False
        return True

    def update(self) -> None:
        rng = stream(self.seed, Stream.LEARNING, self.clock.updates)
        with seeded_torch(rng):
            self.loss = self.learner.learn(self.clock, rng)

    def play_round(self, interrupts: Interrupts) -> None:
        clock, learner = self.clock, self.learner

        def catch_up() -> None:
            while learner.updates_due(clock) > 0 and not interrupts.pending:
                self.update()

        updating = self.updater.submit(catch_up)
        try:
            with interrupts.allowed():
                played = self.actor.play(
                    self.seed,
                    range(clock.episodes, clock.episodes + self.worlds),
                    evaluation=False,
                    epsilon=lambda steps: learner.epsilon(clock.env_steps + steps),
                )
        finally:
            updating.result()
        interrupts.check()  # it may have cut the updates short, and they must not see this round
        learner.add(played.episodes)
        clock.episodes += self.worlds
        clock.env_steps += played.steps
        if learner.off_policy:
            self.actor.policy.load_state_dict(learner.policy.state_dict())

    def stage(self, env_steps: float) -> float:
        return min(env_steps, self.clock.steps) * self.settings.evaluations // self.clock.steps

    def record(self, tally: Tally) -> None:
        clock = self.clock
        when = {"env_steps": clock.env_steps, "wall_s": round(time.monotonic() - self.started_s, 2)}
        state = {"updates": clock.updates, "epsilon": self.learner.epsilon(clock.env_steps), "loss": self.loss}
        self.rows.append(when | tally.scores() | state)
        self.write_metrics()
        if self.board:
            self.board.add(self.rows[-1])
        if tally.joint_moves:
            columns = [*(f"move_{agent}" for agent in range(self.player.worlds.spec.agents)), "share"]
            shares = [(*moves, count / len(tally.returns)) for moves, count in sorted(tally.joint_moves.items())]
            self.run.write_table(JOINT_ACTIONS, columns, shares)
        if time.monotonic() > self.drawn_s + CURVES_EVERY_S:
            self.draw()

    def write_metrics(self) -> None:
        self.run.write_table(METRICS, self.rows[0], (row.values() for row in self.rows))

    def draw(self) -> None:
        from marl.curves import curves_png

        title = f"{self.run.config.algorithm}, seed {self.seed}"
        write_whole(self.run.path / CURVES, curves_png(self.rows, title))
        self.drawn_s = time.monotonic()

    def save(self, experience: bool = True) -> None:
        began_s = time.monotonic()
        arrays = arrays_of(self.learner, "learner.")
        if experience:
            arrays |= {f"experience.{name}": array for name, array in self.learner.experience().items()}
            arrays |= arrays_of(self.actor.policy, "actor.")
        notes = {"clock": asdict(self.clock), "rows": self.rows, "loss": self.loss, "wall_s": began_s - self.started_s}
        save_arrays(self.run.path / CHECKPOINT, arrays, notes | {"settings": self.run.config.settings()})
        ended_s = time.monotonic()
        self.save_due_s = ended_s + min(self.settings.checkpoint_s, max(1, WORK_PER_SAVE * (ended_s - began_s)))

    def where_saved(self) -> str:
        return (
            f"Saved a checkpoint at {self.clock.env_steps:,} steps. "
            f"To go on, repeat the command with --out {shlex.quote(str(self.run.path))} --resume"
        )

    def load(self) -> None:
        path = self.run.path / CHECKPOINT
        arrays, notes = load_arrays(path)
        self.run.check_same(notes["settings"], {})  # in case it was copied in from another run
        load_into(self.learner, arrays, "learner.", path)
        # A finished run's checkpoint has no actor, and nor has one of release 0.1.0.
        load_into(self.actor.policy, arrays, "actor." if under(arrays, "actor.") else "learner.policy.", path)
        if experience := under(arrays, "experience."):
            self.learner.load_experience(experience)
        self.clock, self.rows, self.loss = Clock(**notes["clock"]), notes["rows"], notes["loss"]
        self.started_s -= notes["wall_s"]
        if self.rows:
            self.write_metrics()

    def finish(self) -> None:
        """The policy comes last: a folder that has one is complete."""
        self.draw()
        self.save(experience=False)
        weights = arrays_of(self.learner, "")
        save_arrays(self.run.path / POLICY, {k: v for k, v in weights.items() if k.startswith(("policy.", "mixer."))})
