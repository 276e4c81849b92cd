"""What holds for every page, whether or not its examples are run."""

import functools
import importlib
import re
import shlex

import pytest
from docs.pages import PAGES, ROOT, examples, prose

from secondhand.cli import COMMANDS
from secondhand.cli.reply import Reply


@pytest.fixture
def parse(command, monkeypatch):
    """The command line, with commands that keep their signatures and do nothing."""
    for name, (home, _) in COMMANDS.items():
        module, function = importlib.import_module(f"secondhand.cli.{home}"), name.replace(" ", "_")
        idle = functools.wraps(getattr(module, function))(lambda *_, **__: Reply(None, []))
        monkeypatch.setattr(module, function, idle)
    return command


def test_a_wrong_line_does_not_parse(parse):
    assert parse("train", "Pendulum-v1", "--steps", "5").status == 0
    for words in ("trian Pendulum-v1", "train Pendulum-v1 --stepz 5", "export runs/mine"):
        assert parse(*words.split()).status == 2


@pytest.mark.parametrize("page", PAGES)
def test_every_command_parses(page, parse):
    fenced = [words for example in examples(page) for words in example.commands()]
    inline = map(shlex.split, re.findall(r"`(secondhand\s[^`]+)`", prose(page)))
    for words in fenced:
        if words[0] == "secondhand":
            printed = parse(*words[1:])
            assert printed.status == 0, f"{shlex.join(words)}: {printed.err}"
    for _, *words in inline:
        flags = {word for word in words if word.startswith("--")}
        name = [word for word in words if word not in flags]
        if " ".join(name) in COMMANDS:  # a sentence that only names a command and its flags
            assert flags - {"--json"} <= set(re.findall(r"--[a-z-]+", parse(*name, "--help").out))
        else:
            printed = parse(*words)
            assert printed.status == 0, f"{shlex.join(words)}: {printed.err}"


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    slugs = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
    repeats = (slugs[:index].count(slug) for index, slug in enumerate(slugs))
    return {f"{slug}-{n}" if n else slug for slug, n in zip(slugs, repeats, strict=True)}


@pytest.mark.parametrize("page", PAGES)
def test_every_link_resolves(page):
    links = re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", re.sub(r"`[^`]*`", "", prose(page)))
    for path, anchor in links:
        target = (ROOT / page).parent / path if path else ROOT / page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
