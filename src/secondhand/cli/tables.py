"""Tables and boxes for the terminal, whose contents stay plain text."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.panel import Panel
    from rich.table import Table


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> "Table":
    """A column with nothing below its name is left out."""
    from rich.table import Table  # which --help need not wait for
    from rich.text import Text

    rows = list(rows)
    kept = [at for at in range(len(header)) if not rows or any(row[at] for row in rows)]
    drawn = Table(title=Text(f"\n{title}"), title_justify="left", box=None, min_width=60)
    for at in kept:
        drawn.add_column(Text(header[at]), overflow="fold")
    for row in rows:
        drawn.add_row(*(Text(row[at]) for at in kept))
    return drawn


def warning(text: str) -> "Panel":
    from rich.panel import Panel
    from rich.text import Text

    return Panel(Text(text), title="WARNING", border_style="bold red")
