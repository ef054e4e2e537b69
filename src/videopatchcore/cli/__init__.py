"""The `vpc` command. It parses and prints, and each command imports what it needs when it runs."""

import logging
import os
import sys

import typer

from ..errors import UsageError, VpcError
from ..version import __version__
from . import live, models, options, recordings, research

app = typer.Typer(
    help="Show it a fixed camera's normal footage, and it says when, where and why something unusual happens.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    recordings.demo,
    models.fit,
    recordings.score,
    live.watch,
    live.review,
    models.learn,
    models.forget,
    models.info,
):
    app.command()(command)
app.command("eval")(research.evaluate)
app.command()(research.study)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"videopatchcore {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: bool = typer.Option(False, "--version", callback=_print_version, is_eager=True, help="Print it."),
) -> None:
    pass


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time: a progress bar swaps stderr to keep lines above itself.
        print(f"vpc: {record.getMessage()}", file=sys.stderr)


def run() -> None:
    # OpenCV's own threads would only spin against the workers.
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
    logging.getLogger("videopatchcore").addHandler(_Warnings())
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(options.with_ray_address(options.with_wildcards_expanded(sys.argv[1:])), prog_name="vpc")
    except (VpcError, OSError) as error:
        print(f"vpc: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)
