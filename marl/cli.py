"""The `marl` command."""

import json
import sys
from contextlib import ExitStack, redirect_stdout
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from marl.presets import ALGORITHMS, DEFAULT_ALGORITHM
from scenarios.command import SetOption, check_output_file, printable, progress_bar, run_app

if TYPE_CHECKING:
    from marl.run_folder import RunFolder
    from marl.scores import Scores

app = typer.Typer(
    help="Train and evaluate agents that talk over a simulated channel.", no_args_is_help=True, add_completion=False
)


class Device(StrEnum):
    cpu = "cpu"
    cuda = "cuda"


def _count_option(help_text: str) -> typer.models.OptionInfo:
    return typer.Option(metavar="N", help=help_text, show_default=False)


def _count(text: str | None, name: str) -> int | None:
    from scenarios.document import parse_count

    return None if text is None else parse_count(text, name)


@app.command()
def train(
    scenario: Annotated[
        str | None, typer.Argument(help="A scenario file or bundled name. Without one, use a running `channelsim run`.")
    ] = None,
    algo: Annotated[
        str | None,
        typer.Option(metavar="NAME", help=f"By default {DEFAULT_ALGORITHM}. One of {', '.join(ALGORITHMS)}."),
    ] = None,
    steps: Annotated[str | None, _count_option("Environment steps to train for. The default suits the game.")] = None,
    seed: Annotated[str | None, _count_option("By default 0.")] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The run folder. By default a new one in runs/.")
    ] = None,
    config: Annotated[Path | None, typer.Option(metavar="FILE", help="A YAML file of learner settings.")] = None,
    overrides: SetOption = None,
    connect: Annotated[str | None, typer.Option(metavar="URL", help="Where the running simulator listens.")] = None,
    keys: Annotated[Path | None, typer.Option(metavar="DIR", help="Keys from `channelsim keys`.")] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on from the folder's checkpoint, if it has one.")
    ] = False,
    device: Device = Device.cpu,
) -> None:
    """Train a team, and leave its weights, scores and learning curve in a run folder."""
    from marl import api
    from marl.interrupts import reported
    from marl.run_folder import CURVES
    from scenarios.document import parse_overrides

    with reported(), ExitStack() as stack:
        started: list = []

        def on_start(run: "RunFolder", done: int, notice: str) -> None:
            config = run.config
            verb = "Already finished" if run.finished else f"Resuming at {done:,} steps" if done else "Training"
            opening = f"{verb}: {config.algorithm}, seed {config.seed}, {config.steps:,} steps, in {run.path}"
            print(printable(f"{notice}\n{opening}".lstrip()), flush=True)
            bar = progress_bar(config.algorithm, config.steps, completed=done)
            started.extend([run, stack.enter_context(bar)])

        def on_progress(env_steps: int, scores: "Scores") -> None:
            run, advance = started
            note = f"return {scores['return_mean']:.2f}  length {scores['length_mean']:.1f}"
            advance(min(env_steps, run.config.steps), note)

        scores = api.train(
            scenario, out, algorithm=algo, steps=_count(steps, "--steps"), seed=_count(seed, "--seed"),
            overrides=parse_overrides(overrides), config=config, resume=resume, device=device.value,
            connect=connect, keys=keys, on_start=on_start, on_progress=on_progress,
        )  # fmt: skip
    _print_scores({name: value for name, value in scores.items() if name not in ("updates", "epsilon", "loss")})
    print(printable(f"Learning curve: {started[0].path / CURVES}"))


@app.command("eval")
def evaluate(
    run: Annotated[Path, typer.Argument(metavar="DIR", help="A finished run's folder.")],
    episodes: Annotated[str | None, _count_option("By default as many as in the run's last evaluation.")] = None,
    seed: Annotated[str | None, _count_option("By default the run's own.")] = None,
    overrides: SetOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")] = False,
    trace: Annotated[Path | None, typer.Option(metavar="FILE.csv", help="Write a row for each transmission.")] = None,
) -> None:
    """Score a trained team, on its own channel or, with --set, on another."""
    from marl import api
    from marl.run_folder import FILES
    from scenarios.document import parse_overrides

    check_output_file("--trace", trace, [*(run / name for name in FILES), *run.glob("plugins/*.py")])
    with redirect_stdout(sys.stderr), progress_bar("eval", 1, transient=True) as advance:  # a plug-in may print
        scores = api.evaluate(
            run, overrides=parse_overrides(overrides), episodes=_count(episodes, "--episodes"),
            seed=_count(seed, "--seed"), trace=trace, on_progress=advance,
        )  # fmt: skip
    if as_json:
        print(json.dumps(scores))
    else:
        _print_scores(scores)


def _print_scores(scores: "Scores") -> None:
    for name, value in scores.items():
        if value or not name.startswith("lost_"):
            text = "none" if value is None else format(value, "," if isinstance(value, int) else ",.3f")
            print(f"  {name:<18}{text}")


def main() -> None:
    run_app(app)
