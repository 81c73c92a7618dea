"""The `channelstudy` command. Each subcommand imports what it needs, so that the others start quickly."""

import json
import sys
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from scenarios.command import SetOption, progress_bar, run_app, say
from scenarios.errors import InputError, RunError

app = typer.Typer(
    add_completion=False, no_args_is_help=True, help="Run studies, and look into what a team has learned."
)


@app.command()
def run(
    study: Annotated[Path, typer.Argument(metavar="STUDY.yaml", help="The study file.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The study folder. Runs that it holds are not repeated.")],
    jobs: Annotated[
        int | None, typer.Option(min=1, max=1024, metavar="N", help="Runs at once.", show_default="one a core")
    ] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="URL", help="Run on this Dask scheduler's workers.")] = None,
) -> None:
    """Check every point of a study, run what is missing, and write the report."""
    if jobs and scheduler:
        raise InputError("give --jobs or --scheduler, not both: a cluster runs one job for each of its threads")
    from analysis.plan import plan_study

    with progress_bar("Checking", 1, transient=True) as advance:
        plan = plan_study(study, advance)

    from analysis.executors import cluster_executor, local_executor, usable_cores
    from analysis.results import FAILED
    from analysis.runner import run_plan
    from marl.interrupts import Interrupts

    executor = partial(cluster_executor, scheduler) if scheduler else partial(local_executor, jobs or usable_cores())
    try:
        with Interrupts() as interrupts, interrupts.allowed():
            results = run_plan(plan, out, study, executor)
    except KeyboardInterrupt as stop:
        say(f"Stopped. The same command carries on, and `channelstudy report {out}` shows what has finished.")
        raise typer.Exit(getattr(stop, "exit_code", 130)) from None
    say("Drawing the report")
    report(out)
    if failed := (results.runs["status"] == FAILED).sum():
        raise RunError(f"{failed} of {len(results.runs)} runs failed. The same command tries them again.")


@app.command()
def report(folder: Annotated[Path, typer.Argument(metavar="DIR", help="A study folder.")]) -> None:
    """Rebuild a study's summary, figures and report from its study.json and CSV files."""
    from analysis.report import write_report

    for caution in write_report(folder):
        say(f"note: {caution}")
    print(folder / "report.html")


RunArgument = Annotated[Path, typer.Argument(metavar="RUN", help="A finished run, or a study: then its first run.")]
SeedOption = Annotated[
    int | None, typer.Option(min=0, max=2**63 - 1, help="Picks the episodes.", show_default="the run's")
]


@app.command()
def behaviour(
    run: RunArgument,
    episodes: Annotated[
        int | None, typer.Option(min=2, max=20_000, help="Episodes to play.", show_default="up to 512")
    ] = None,
    seed: SeedOption = None,
    sets: SetOption = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where to write.", show_default="RUN/behaviour")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print every measure as one JSON object.")] = False,
) -> None:
    """Measure whether a trained team signals and listens, and whom its mixer credits."""
    from marl.trained import open_trained
    from scenarios.document import parse_overrides

    run, overrides = _one_run(run), parse_overrides(sets)
    out = _output_folder(out or run / "behaviour")
    with (
        redirect_stdout(sys.stderr),  # a plug-in may print
        open_trained(run, overrides, mixer=True) as trained,
        progress_bar("Playing", 1, transient=True) as advance,
    ):
        from analysis.behaviour.measures import measure_behaviour
        from analysis.behaviour.report import listening_table, write_behaviour
        from marl.settings import split_overrides
        from scenarios.games import make_game

        config, game = trained.run.config, make_game(trained.run.scenario(split_overrides(overrides)[0]))
        seed = config.seed if seed is None else seed
        found = measure_behaviour(
            trained.player, game, trained.learner, episodes=episodes, seed=seed, on_progress=advance
        )
    write_behaviour(found, out, ", ".join([f"Behaviour of {config.algorithm}", f"seed {config.seed}", *(sets or [])]))
    if as_json:
        print(json.dumps(found.plain()))
    else:
        print(listening_table(found).to_string(index=False), out / "report.html", sep="\n\n")


@app.command()
def replay(
    run: RunArgument,
    episode: Annotated[int, typer.Option(min=0, max=2**31 - 1, help="Which evaluation episode to play.")] = 0,
    seed: SeedOption = None,
    step: Annotated[
        list[int] | None, typer.Option(min=0, help="A step for the strip. Repeatable.", show_default="5, evenly spaced")
    ] = None,
    sets: SetOption = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Where to write.", show_default="RUN/replay")] = None,
) -> None:
    """Draw one episode as a GIF and as a strip, with its delivered and lost messages."""
    from marl.trained import open_trained
    from scenarios.document import parse_overrides

    run = _one_run(run)
    out = _output_folder(out or run / "replay")
    with open_trained(run, parse_overrides(sets)) as trained:
        from analysis.figures.replay import write_replay
        from analysis.replay import record_scenes

        scenes = record_scenes(trained.player, trained.run.config.seed if seed is None else seed, episode)
        field_m = trained.player.worlds.spec.field_m
    print(*write_replay(scenes, field_m, step or [], out), sep="\n")


def _one_run(folder: Path) -> Path:
    from analysis.manifest import MANIFEST
    from analysis.trained_runs import runs_in

    if not (folder / MANIFEST).exists():
        return folder
    first = runs_in(folder)[0]
    say(f"This is a study, so its first finished run is used: {first.folder.path} ({first.label})")
    return first.folder.path


def _output_folder(path: Path) -> Path:
    from analysis.manifest import MANIFEST

    if path.is_file() or (path / MANIFEST).exists():
        raise InputError(f"--out {path}: expected a folder, and not one that holds a study")
    return path


def main() -> None:
    run_app(app)
