import re
import shlex
from pathlib import Path

import polars as pl

DOCS = Path(__file__).parents[2] / "docs"


def follow(guide, command):
    """Run its examples, and give what the last command printed."""
    names, text = {}, (DOCS / guide).read_text()
    for language, code in re.findall(r"```(python|sh)\n(.*?)```", text, re.DOTALL):
        if language == "python":
            exec(code, names)
        else:
            for line in code.splitlines():
                printed = command(*shlex.split(line)[1:])
                assert printed.status == 0, printed.err
    return printed.out


def test_the_guide_to_episodes_finds_what_early_repairs_earn(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    printed = follow("episode-logs.md", command)
    low, high = map(float, re.search(r"95% interval ([\d.]+) to ([\d.]+)", printed).groups())
    truth = (1 + 0.9) / (1 - 0.96 * 0.9**3)  # run, run, and unless it broke, repair
    assert truth - 0.5 < low < truth < high < truth + 0.5


def test_the_guides_examples_run_and_learn_its_rule(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    follow("logs.md", command)
    best = pl.read_csv("decisions.csv").filter(pl.col("propensity") > 0.5)
    assert ((best["action"] == "email") == (best["age"] < 40)).mean() > 0.9
