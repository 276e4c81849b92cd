"""Building blocks of a self-contained HTML page. Every string given to them stays text."""

from base64 import b64encode
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path
from typing import NewType

from matplotlib.figure import Figure

from secondhand.files.atomic import write_text
from secondhand.reporting.figures import encoded

Html = NewType("Html", str)

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c2430; max-width: 62rem;
       margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word }
h2 { margin-top: 2.2rem; font-size: 1.2rem }
img { max-width: 100%; margin-top: 1rem }
.table { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .3rem 1.2rem .3rem 0; text-align: left; border-bottom: 1px solid #dde2e8 }
.warning { background: #fff3e0; border-left: 4px solid #d55e00; padding: .6rem 1rem }
"""


def heading(text: str) -> Html:
    return Html(f"<h2>{escape(text)}</h2>")


def paragraph(text: str) -> Html:
    return Html(f"<p>{escape(text)}</p>")


def warning(text: str) -> Html:
    return Html(f'<p class="warning">{escape(text)}</p>')


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Html:
    def row(tag: str, cells: Sequence[object]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(str(cell))}</{tag}>" for cell in cells) + "</tr>"

    body = "\n".join(row("td", cells) for cells in rows)
    return Html(f'<div class="table"><table>{row("th", header)}\n{body}</table></div>')


def image(figure: Figure, description: str) -> Html:
    data = b64encode(encoded(figure, "svg")).decode()
    return Html(f'<img alt="{escape(description)}" src="data:image/svg+xml;base64,{data}">')


def write_page(path: Path, title: str, blocks: Iterable[Html]) -> None:
    head = (
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{escape(title)}</title>\n<style>{_STYLE}</style>\n<h1>{escape(title)}</h1>"
    )
    write_text(path, "\n".join([head, *blocks, "</html>\n"]))
