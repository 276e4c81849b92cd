"""The command: parse, call the API, print."""

import atexit
import gc
import importlib
import logging
import os
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout

from secondhand.cli.reply import Reply
from secondhand.errors import InputError, unknown

# Each command is the function of that name, with underscores for spaces, in the module given.
COMMANDS = {
    "train": ("training", "Learn a policy from a task and any demonstrations"),
    "resume": ("training", "Continue a run from its last checkpoint"),
    "sweep": ("sweep", "Train many seeds and settings, on every core or on a cluster"),
    "clone": ("training", "Copy demonstrations, with or without a task"),
    "evaluate": ("training", "Score a policy on fresh episodes"),
    "export": ("training", "Write a policy as one ONNX file"),
    "report": ("training", "Write one HTML page about runs"),
    "demos record": ("demos", "Record demonstrations as a Minari dataset"),
    "demos check": ("demos", "Summarise demonstrations and name their problems"),
    "check state": ("demos", "Test that a task's simulator restores exactly"),
    "estimate": ("logs", "Tell from a log what another policy would earn"),
    "improve": ("logs", "Learn a better policy or ranker from a log"),
    "decide": ("logs", "Apply a policy that improve saved to new rows"),
    "clicks": ("logs", "Simulate a click log from relevance judgements"),
    "values": ("values", "Write a policy's values, from a task or from recorded episodes"),
    "observe fit": ("observe", "Learn to predict agents or people from their recorded behaviour"),
    "observe predict": ("observe", "Predict each row of a log from that agent's earlier rows"),
    "reproduce": ("papers", "Run a paper's experiments and check its claims"),
}

BAD_INPUT = 2
INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    atexit.register(gc.freeze)  # a last sweep through JAX's objects would take a second
    words = list(sys.argv[1:] if argv is None else argv)
    as_json = "--json" in words
    words = [word for word in words if word != "--json"]
    if words == ["--version"]:
        from importlib.metadata import version

        print(version("secondhand"))
        return 0
    if _wants_overview(words):
        print(_overview())
        return 0

    if as_json and argv is None:  # simulators written in C print past sys.stdout
        sys.stdout = os.fdopen(os.dup(1), "w")
        os.dup2(2, 1)
    handler = logging.StreamHandler(_CurrentStderr())
    logger = logging.getLogger("secondhand")
    logger.handlers, logger.propagate = [handler], False
    logger.setLevel(logging.INFO)
    try:
        reply = _run(words)
    except (InputError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt as interrupt:
        print(str(interrupt) or "Interrupted.", file=sys.stderr)
        return INTERRUPTED
    _print(reply, as_json)
    return 0


def _run(words: list[str]) -> Reply:
    import tyro

    is_group = any(command.startswith(f"{words[0]} ") for command in COMMANDS)
    name = " ".join(words[: 2 if is_group else 1])
    if name not in COMMANDS:
        raise unknown("command", name, COMMANDS)
    module = importlib.import_module(f"secondhand.cli.{COMMANDS[name][0]}")
    command = getattr(module, name.replace(" ", "_"))
    stdout = sys.stdout if {"-h", "--help"} & set(words) else sys.stderr
    with redirect_stdout(stdout):  # whatever a user's task prints must not corrupt the JSON
        return tyro.cli(
            command,
            prog=f"secondhand {name}",
            args=words[len(name.split()) :],
            config=(tyro.conf.FlagCreatePairsOff,),
        )


def _wants_overview(words: list[str]) -> bool:
    named = [word for word in words if word not in ("-h", "--help")]
    return not named or any(command.split()[:-1] == named for command in COMMANDS)


def _overview() -> str:
    rows = (f"  {name:<17}{summary}" for name, (_, summary) in COMMANDS.items())
    return "\n".join(
        [
            "usage: secondhand COMMAND [--help] [--json] ...",
            "\nReinforcement learning from experience you already have.\n",
            *rows,
            "\nWith --json, a command prints one JSON object, and progress on standard error.",
        ]
    )


def _print(reply: Reply, as_json: bool) -> None:
    if as_json:
        print(reply.json())
        return
    from rich.console import Console

    console = Console(markup=False, highlight=False, emoji=False)
    for line in reply.lines:
        console.print(line, soft_wrap=isinstance(line, str))


class _CurrentStderr:
    """Looks `sys.stderr` up at each write, so that messages appear above a live progress bar."""

    def write(self, text: str) -> int:
        return sys.stderr.write(text)
