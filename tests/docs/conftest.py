import glob
import runpy
import sys
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from docs.pages import examples

import secondhand
from secondhand.settings import assignments


@dataclass
class Followed:
    outputs: dict = field(default_factory=dict)
    names: dict = field(default_factory=dict)
    """What the Python examples defined."""

    def printed(self, fragment):
        """By the one command that has these words."""
        (output,) = (output for line, output in self.outputs.items() if fragment in line)
        return output


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path)])


@pytest.fixture
def follow(command):
    """Do as a page says, but for the commands that contain one of `skip`.

    Each Python example starts afresh, as it does for a reader who copies only that one.
    """

    def run(page, skip=()):
        followed, unused = Followed(), set(skip)
        for example in examples(page):
            if example.file:
                Path(example.file).write_text(example.code)
            elif example.language == "python":
                exec(example.code, names := {})
                followed.names |= names
            for program, *words in example.commands():
                line = " ".join(words)
                if skipped := {fragment for fragment in skip if fragment in line}:
                    unused -= skipped
                elif program == "python":
                    followed.names |= runpy.run_path(words[0], run_name="__main__")
                else:
                    printed = command(*(path for word in words for path in _expanded(word)))
                    assert printed.status == 0, f"{line}: {printed.err}"
                    followed.outputs[line] = printed.out
        assert not unused, f"{page} no longer has these"
        return followed

    return run


@pytest.fixture
def shrink(monkeypatch):
    """Replace arguments of a function of the API, for commands and Python examples alike.

    `set` adds to the example's settings. `on` limits the change to the tasks that have it in
    their names. Where two changes disagree, the earlier one holds.
    """

    def change(name, on="", **smaller):
        function = getattr(secondhand, name)

        def shrunk(*given, **asked):
            if on in str(given[0] if given else asked.get("task")):
                settings = assignments(asked.get("set")) | smaller.get("set", {})
                asked |= smaller | ({"set": settings} if settings else {})
            return function(*given, **asked)

        monkeypatch.setattr(secondhand, name, shrunk)

    return change


def _expanded(word):
    return sorted(glob.glob(word)) or [word]  # noqa: PTH207
