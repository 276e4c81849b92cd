"""What the README and the pages under docs/ hold."""

import re
import shlex
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
PAGES = sorted(
    path.relative_to(ROOT).as_posix() for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
)

_FENCE = re.compile(r'^```(\w*)(?: title="(.+?)")?\n(.*?)^```$', re.DOTALL | re.MULTILINE)


class Example(NamedTuple):
    language: str
    file: str
    """The name to save it under, if it has one."""
    code: str

    def commands(self):
        """The words of each line that calls `secondhand`, or runs a file with `python`."""
        lines = [] if self.language == "python" else self.code.replace("\\\n", " ").splitlines()
        ours = (line for line in lines if re.match(r"secondhand |python \S+\.py\b", line))
        return [shlex.split(line, comments=True) for line in ours]


def text(page):
    return (ROOT / page).read_text(encoding="utf-8")


def examples(page):
    return [Example(*parts) for parts in _FENCE.findall(text(page))]


def prose(page):
    return _FENCE.sub("", text(page))
