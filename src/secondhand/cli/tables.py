"""Tables for the terminal, whose cells stay plain text."""

from collections.abc import Iterable, Sequence

from rich.table import Table
from rich.text import Text


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    drawn = Table(title=Text(f"\n{title}"), title_justify="left", box=None, min_width=60)
    for name in header:
        drawn.add_column(Text(name), overflow="fold")
    for row in rows:
        drawn.add_row(*map(Text, row))
    return drawn
