"""The guide's files and commands, exactly as it prints them."""

import json
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import secondhand
from secondhand.cli import COMMANDS
from secondhand.training.recipe import Recipe

DOCS = Path(__file__).parents[1] / "docs"


def test_the_guide_leads_to_a_policy_that_docks(command, tmp_path, monkeypatch):
    guide = (DOCS / "own-task.md").read_text()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path)])
    for name, code in re.findall(r'```python title="(.+?)"\n(.*?)```', guide, re.DOTALL):
        Path(name).write_text(code)
    script = "".join(re.findall(r"```sh\n(.*?)```", guide, re.DOTALL))
    demo_map = re.search(r'MAP="(.*)"\n', script)
    for line in script.replace(demo_map[0], "").replace("$MAP", demo_map[1]).splitlines():
        program, *words = shlex.split(line)
        if program == "python":
            runpy.run_path(words[0])
        else:
            printed = command(*words)
            assert printed.status == 0 and "Must fix" not in printed.out, printed.err

    result = json.loads(Path("runs/dock/result.json").read_text())
    assert result["steps"] == 4000 and result["mean_return"] > result["clone"]["mean_return"]
    assert secondhand.evaluate("runs/dock").success_rate >= 0.9


def test_every_setting_is_documented_with_its_meaning():
    page = (DOCS / "recipes.md").read_text()
    for _, field in (*Recipe.blank("", False).declared(), *Recipe.blank("", True).declared()):
        assert f"| `{field.name}` | {field.metadata['meaning']}".replace("|δ|", r"\|δ\|") in page


def test_the_reference_has_every_flag_and_signature():
    writer, page = runpy.run_path(DOCS / "write_reference.py"), (DOCS / "reference.md").read_text()
    for name in COMMANDS:
        section = page.partition(f"### `{name}`")[2].partition("###")[0]
        flags = (
            set(re.findall(r"--[a-z-]+", text)) for text in (section, writer["command_help"](name))
        )
        assert next(flags) == next(flags), f"run `make reference`, for {name}"
    assert all(f"`{writer['signature'](name)}`" in page for name in writer["python_names"]())


def test_help_loads_no_numerical_library():
    script = (
        "import contextlib, sys; from secondhand.cli import COMMANDS, main\n"
        "for name in COMMANDS:\n"
        "    with contextlib.suppress(SystemExit): main([*name.split(), '--help'])\n"
        "sys.exit(' '.join({'numpy', 'polars', 'jax', 'gymnasium'} & {*sys.modules}) or 0)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
