"""Progress bars on stderr."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

Advance = Callable[[float], None]


@contextmanager
def progress_bar(label: str, total: float | None, *, shown: bool) -> Iterator[Advance]:
    """Yield a function that moves the bar on by an amount of `total`."""
    if not shown:
        yield lambda amount: None
        return

    from rich.console import Console
    from rich.progress import Progress, ProgressColumn, TimeElapsedColumn

    columns: tuple[str | ProgressColumn, ...] = (*Progress.get_default_columns(), "left after", TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), refresh_per_second=2, redirect_stdout=False) as bar:
        task = bar.add_task(label, total=total)
        yield lambda amount: bar.advance(task, amount)
        bar.update(task, total=1, completed=1)
