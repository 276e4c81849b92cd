"""The pages that list settings, flags and functions list them all."""

import re
import runpy
import subprocess
import sys

from docs.pages import ROOT, text

from secondhand.cli import COMMANDS
from secondhand.training.recipe import EvaluationSettings, Recipe
from secondhand.training.tabular.recipes import NAMES, TabularRecipe


def test_every_setting_is_documented_with_its_meaning():
    page = text("docs/recipes.md")
    for _, field in (*Recipe.blank("", False).declared(), *Recipe.blank("", True).declared()):
        assert f"| `{field.name}` | {field.metadata['meaning']}".replace("|δ|", r"\|δ\|") in page


def test_every_tabular_recipe_and_setting_is_documented():
    page = text("docs/tabular.md")
    assert all(f"`{name}`" in page for name in NAMES)
    for _, field in TabularRecipe(name="any").declared():
        if not hasattr(EvaluationSettings, field.name):
            assert f"| `{field.name}` | {field.metadata['meaning']}" in page


def test_the_reference_has_every_flag_and_signature():
    writer, page = runpy.run_path(ROOT / "docs/write_reference.py"), text("docs/reference.md")
    for name in COMMANDS:
        section = page.partition(f"### `{name}`")[2].partition("###")[0]
        flags = (
            set(re.findall(r"--[a-z-]+", part)) for part in (section, writer["command_help"](name))
        )
        assert next(flags) == next(flags), f"run `make reference`, for {name}"
    assert all(f"`{writer['signature'](name)}`" in page for name in writer["python_names"]())


def test_every_stored_format_is_documented_at_its_version():
    source = "".join(path.read_text() for path in (ROOT / "src").rglob("*.py"))
    declared = re.findall(r'Format\("([^"]+)", (\d+)\)', source)
    assert {*declared} == {*re.findall(r"^\| `(.+)` \| (\d+) \|", text("docs/formats.md"), re.M)}


def test_help_loads_no_numerical_library():
    script = (
        "import contextlib, sys; from secondhand.cli import COMMANDS, main\n"
        "for name in COMMANDS:\n"
        "    with contextlib.suppress(SystemExit): main([*name.split(), '--help'])\n"
        "sys.exit(' '.join({'numpy', 'polars', 'jax', 'gymnasium'} & {*sys.modules}) or 0)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
