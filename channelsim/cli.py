"""The `channelsim` command."""

import json
import os
import sys
from collections.abc import Callable
from contextlib import ExitStack, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from channelsim import serve
from channelsim.tables import check_text, measurement_text, table
from scenarios.command import SetOption, check_output_file, printable, progress_bar, run_app, say

if TYPE_CHECKING:
    from scenarios.scenario import Scenario

app = typer.Typer(help="A packet-level wireless simulator.", no_args_is_help=True, add_completion=False)
app.command()(serve.run)

ScenarioArgument = Annotated[str, typer.Argument(help="A scenario file, or the name of a bundled one.")]
SeedOption = Annotated[str, typer.Option(metavar="N", help="The same seed gives the same run.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object in place of the table.")]


@app.command()
def measure(
    scenario: ScenarioArgument,
    seconds: Annotated[float, typer.Option(metavar="S", help="Simulated time.")] = 1.0,
    seed: SeedOption = "0",
    overrides: SetOption = None,
    as_json: JsonOption = False,
    trace: Annotated[Path | None, typer.Option(metavar="FILE.csv", help="Write a row for each transmission.")] = None,
    plot: Annotated[Path | None, typer.Option(metavar="FILE.png", help="Draw a timeline of the first frames.")] = None,
) -> None:
    """Measure delivery, goodput, delay and the cause of every loss. In a game, everyone sends at every step."""
    from channelsim import check, measuring
    from channelsim.trace import TraceWriter

    with ExitStack() as stack:
        stack.enter_context(redirect_stdout(sys.stderr))  # a plug-in's prints must not mix with the result
        loaded, seed_number = _load(scenario, overrides, seed)
        check.check_scenario(loaded)  # all input is checked before any file is replaced
        measuring.check_seconds(seconds)
        check_output_file("--trace", trace, [Path(scenario)])
        check_output_file("--plot", plot, [Path(scenario)])
        observers: list[Any] = []
        if plot is not None:
            from channelsim.timeline import Timeline

            observers.append(timeline := Timeline(plot))
        if trace is not None:
            observers.append(TraceWriter(stack.enter_context(trace.open("w", encoding="utf-8"))))
        advance = stack.enter_context(progress_bar("Measuring", 1, transient=True))
        result = measuring.measure(loaded, seconds=seconds, seed=seed_number, on_progress=advance, observers=observers)
    try:
        if plot is not None:
            title = f"{Path(scenario).name}: {Path(loaded.channel.mac.protocol).name}"
            step_us = loaded.channel.step_us if loaded.game else None
            timeline.save(printable(title), len(result.offered), result.duration_us, step_us)
            say(f"Wrote {plot}")
    finally:  # a plot that cannot be written must not cost the figures
        _print(scenario, result.summary(), as_json, measurement_text)


@app.command()
def check(
    scenario: ScenarioArgument, seed: SeedOption = "0", overrides: SetOption = None, as_json: JsonOption = False
) -> None:
    """Validate a scenario, try its game and protocol, and report airtime, ranges and connectivity."""
    from channelsim.check import examine

    with redirect_stdout(sys.stderr):
        facts = examine(*_load(scenario, overrides, seed))
    _print(scenario, facts, as_json, check_text)


@app.command("list")
def list_names(as_json: JsonOption = False) -> None:
    """List the bundled scenarios and the protocols."""
    from channelsim.protocols import describe_protocols
    from scenarios.scenario import bundled_scenarios

    lists = {"scenarios": bundled_scenarios(), "protocols": describe_protocols()}
    parts = (f"{title.title()}\n{table([(f'  {k}', v) for k, v in names.items()])}" for title, names in lists.items())
    print(json.dumps(lists) if as_json else printable("\n\n".join(parts)))


app.command()(serve.keys)


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the matrices are small, and idle threads spin
    run_app(app)


def _load(name: str, overrides: list[str] | None, seed: str) -> tuple["Scenario", int]:
    from scenarios.document import parse_count, parse_overrides
    from scenarios.scenario import load_scenario

    return load_scenario(name, parse_overrides(overrides)), parse_count(seed, "--seed")


def _print(name: str, result: dict[str, Any], as_json: bool, as_text: Callable[[str, dict[str, Any]], str]) -> None:
    print(json.dumps(result) if as_json else printable(as_text(name, result)))
