"""Writes reference.md from the commands' help and the functions' signatures: `make reference`."""

import inspect
import io
import os
import re
from contextlib import redirect_stdout, suppress
from pathlib import Path

import secondhand
from secondhand.cli import COMMANDS, main

OPENING = """# Reference

Generated from the code by `make reference`. Every command also takes `--json`. The settings for
`--set` are in [Recipes](recipes.md#settings) and [Tables](tabular.md).
"""


def command_help(name):
    with redirect_stdout(io.StringIO()) as printed, suppress(SystemExit):
        main([*name.split(), "--help"])
    unboxed = re.sub(r"[╭╮╰╯│─]", "", printed.getvalue()).splitlines()
    return "\n".join(line.rstrip() for line in unboxed if line.strip(" -"))


def signature(name):
    declared = inspect.signature(getattr(secondhand, name))
    bare = [one.replace(annotation=one.empty) for one in declared.parameters.values()]
    return f"{name}{inspect.Signature(bare)}"


def python_names():
    return [name for name in secondhand.__all__ if name != "InputError"]


def page():
    parts = [OPENING, "## Commands\n"]
    parts += [f"### `{name}`\n\n```text\n{command_help(name)}\n```\n" for name in COMMANDS]
    parts.append("## Python\n\nBad input raises `secondhand.InputError`.\n")
    for name in python_names():
        described = inspect.getdoc(getattr(secondhand, name)) or ""
        parts.append(f"### `secondhand.{name}`\n\n`{signature(name)}`\n\n{described}\n")
    return "\n".join(parts)


if __name__ == "__main__":
    os.environ["COLUMNS"] = "110"
    Path(__file__).with_name("reference.md").write_text(page(), encoding="utf-8")
