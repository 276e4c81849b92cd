import re
import shlex
from pathlib import Path

import polars as pl
import pytest

from secondhand.training.recipe import EvaluationSettings
from secondhand.training.tabular.recipes import NAMES, TabularRecipe

GUIDE = (Path(__file__).parents[2] / "docs" / "tabular.md").read_text()


def test_the_guides_examples_run_and_agree(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for language, code in re.findall(r"```(python|sh)\n(.*?)```", GUIDE, re.DOTALL):
        if language == "python":
            exec(code, {})
        else:
            for line in code.splitlines():
                printed = command(*shlex.split(line)[1:])
                assert printed.status == 0, printed.err
    best, learned = (pl.read_csv(name)["value"].to_list() for name in ("best.csv", "learned.csv"))
    assert learned == pytest.approx(best, abs=0.02)


def test_every_recipe_and_setting_is_documented():
    assert all(f"`{name}`" in GUIDE for name in NAMES)
    for _, field in TabularRecipe(name="any").declared():
        if not hasattr(EvaluationSettings, field.name):
            assert f"| `{field.name}` | {field.metadata['meaning']}" in GUIDE
