"""The `channelsim` command."""

import typer

from channelsim import serve
from scenarios.command import run_app

app = typer.Typer(help="A packet-level wireless simulator.", no_args_is_help=True, add_completion=False)
app.command()(serve.run)
app.command()(serve.keys)


def main() -> None:
    run_app(app)
