"""Every command and its Python twin, at a usual size and at ten times that.

    python benchmarks/commands SCRATCH_FOLDER [WORD...] [--peers path/to/peers/bin/python]

It prints Markdown tables. Words pick the cases that contain one of them, and "help" the last table.
The inputs are kept for the next run.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import NamedTuple

from cases import CASES, arguments_of

from secondhand.cli import COMMANDS

HERE = Path(__file__).resolve().parent
SECONDHAND = [sys.executable, "-m", "secondhand"]


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    printed: str


def cost(words, folder, cache):
    """Of one process, from its start to its end. The peak is its own, or its largest child's."""
    paths = os.pathsep.join([str(HERE), *filter(None, [os.environ.get("PYTHONPATH")])])
    environment = os.environ | {"PYTHONPATH": paths, "JAX_COMPILATION_CACHE_DIR": str(cache)}
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        began = time.perf_counter()
        child = subprocess.Popen(words, cwd=folder, env=environment, stdout=out, stderr=errors)
        _, child.returncode, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - began
        for file in (out, errors):
            file.seek(0)
        if child.returncode:
            sys.exit(f"{words} failed:\n{errors.read()[-3000:]}")
        return Cost(seconds, usage.ru_maxrss / 1024, out.read())


def as_words(command, positional, named):
    words = command.split()
    for value in positional:
        words += value if isinstance(value, list) else [value]
    for name, value in named.items():
        flag = "--" + name.strip("_").replace("_", "-")
        each = [f"{k}={v}" for k, v in value.items()] if isinstance(value, dict) else [value]
        words += [word for one in each for word in (flag, str(one))]
    return words


def measure(number, size, calls, peers_python):
    """Seconds for each call of the twin, the command's cost, and each peer's."""
    case = CASES[number]
    # Elsewhere, or every child would inherit this process's peak.
    with ProcessPoolExecutor(1, get_context("spawn")) as maker:
        positional, named = maker.submit(arguments_of, number, size).result()
    with tempfile.TemporaryDirectory(dir=Path.cwd()) as scratch:
        changed = positional[0] if case.command == "resume" else None
        positional = ["run"] if changed else positional

        def folder():
            made = Path(tempfile.mkdtemp(dir=scratch))
            return shutil.copytree(changed, made / "run").parent if changed else made

        call, cache = json.dumps([case.command, positional, named]), Path(scratch, "compiled")
        folders = [folder() for _ in range(calls)]
        twin = cost([sys.executable, HERE / "twin.py", call, *folders], scratch, cache)
        command = cost(SECONDHAND + as_words(case.command, positional, named), folder(), cache)
        peers = {
            peer: cost([peers_python, HERE / "peers.py", peer, call], folder(), folder())
            for peer in case.peers * bool(peers_python)
        }
    return [*map(float, twin.printed.split()[-calls:])], command, peers


def row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def heading(*names):
    print()
    row(*names)
    print("|---" * len(names) + "|")


def time_cases(numbers, peers_python):
    heading(
        *("Command", "Usual size", "Python, first", "again", "Command", "MB"),
        *("Ten times: Python", "Command", "MB"),
    )
    compared = []
    for number in numbers:
        case, cells = CASES[number], []
        for size, calls in ((case.usual, 2), (10 * case.usual, 1)):
            twin, ours, peers = measure(number, size, calls, peers_python)
            cells += [*(f"{one:.1f}" for one in (*twin, ours.seconds)), f"{ours.megabytes:,.0f}"]
            compared += [(case, size, ours, peers)] * bool(peers)
        row(f"`{case.command}`", f"{case.usual:,} {case.grows}", *cells)
    if compared:
        heading("Command", "Size", "Ours", "Peers", "Fastest peer ÷ ours")
    for case, size, ours, peers in compared:
        theirs = "; ".join(f"{name} {shown(one)}" for name, one in peers.items())
        ratio = min(one.seconds for one in peers.values()) / ours.seconds
        row(f"`{case.command}`", f"{size:,} {case.grows}", shown(ours), theirs, f"{ratio:.1f}")


def shown(cost):
    return f"{cost.seconds:.1f} s, {cost.megabytes:,.0f} MB"


def time_help():
    heading("`--help` of", "Seconds, median of 9")
    for command in ["", *COMMANDS]:
        turns = [cost([*SECONDHAND, *command.split(), "--help"], ".", "") for _ in range(9)]
        row(f"`{command or 'secondhand'}`", f"{median(one.seconds for one in turns):.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--peers", type=os.path.abspath, help="a Python that has the peers")
    given = parser.parse_args()
    given.scratch.mkdir(exist_ok=True)
    os.chdir(given.scratch)
    names = [f"{case.command} {case.grows}" for case in CASES]
    picked = [n for n, name in enumerate(names) if any(w in name for w in given.words or [""])]
    if picked:
        time_cases(picked, given.peers)
    if not given.words or "help" in given.words:
        time_help()
