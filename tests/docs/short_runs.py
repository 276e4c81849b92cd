"""Settings under which a long example still goes through every stage, and what it leaves."""

import json
from pathlib import Path

BRIEF = {"eval_episodes": 1, "playoff_episodes": 1, "final_episodes": 2}
BRIEF_WITH_DEMOS = BRIEF | {
    "clone_updates": 10,
    "pretrain_updates": 0,
    "batch_size": 16,
    "round_steps": 2,
    "hidden": (32, 32),
}


def result(pattern):
    """Of the one run whose folder matches."""
    (file,) = Path().glob(f"{pattern}/result.json")
    return json.loads(file.read_text())
