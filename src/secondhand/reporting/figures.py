"""The look shared by every figure, and writing one to a file."""

import io
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from secondhand.files.atomic import write_bytes

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")  # colour-blind safe


def panels(count: int = 1, columns: int = 2) -> tuple[Figure, list[Axes]]:
    """A figure of `count` styled axes. It never touches pyplot's global state."""
    columns = min(count, columns)
    rows = -(-count // columns)
    figure = Figure(figsize=(5.2 * columns, 3.3 * rows), layout="constrained")
    axes = [figure.add_subplot(rows, columns, index + 1) for index in range(count)]
    for panel in axes:
        panel.set_prop_cycle(color=COLOURS)
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(alpha=0.25)
    return figure, axes


def literal(text: str) -> str:
    """A user's text as a label: matplotlib would read dollar signs as mathematics."""
    return text.replace("$", r"\$")


def encoded(figure: Figure, image_format: str) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format=image_format, dpi=130)
    return buffer.getvalue()


def save(figure: Figure, path: Path) -> None:
    write_bytes(path, encoded(figure, path.suffix.removeprefix(".")))
