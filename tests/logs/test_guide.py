import re
import shlex
from pathlib import Path

import polars as pl

GUIDE = Path(__file__).parents[2] / "docs" / "logs.md"


def test_the_guides_examples_run_and_learn_its_rule(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code in re.findall(r"```(python|sh)\n(.*?)```", GUIDE.read_text(), re.DOTALL):
        if language == "python":
            exec(code, names)
        else:
            for line in code.splitlines():
                printed = command(*shlex.split(line)[1:])
                assert printed.status == 0, printed.err
    best = pl.read_csv("decisions.csv").filter(pl.col("propensity") > 0.5)
    assert ((best["action"] == "email") == (best["age"] < 40)).mean() > 0.9
