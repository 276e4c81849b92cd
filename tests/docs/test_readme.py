from pathlib import Path

import gymnasium
import onnxruntime
from docs.pages import examples
from docs.short_runs import BRIEF, BRIEF_WITH_DEMOS, result

import secondhand

MY_MODULE = """
import gymnasium
gymnasium.register("MyTask-v0", "secondhand.tasks.bit_flip:bit_flip")
"""


def bring_files():
    """Those that the README leaves to its reader. The logs are the guides'."""
    Path("my_module.py").write_text(MY_MODULE)
    secondhand.record_demos("my_module:MyTask-v0", episodes=5, out="my_demos")
    for guide in ("docs/logs.md", "docs/observer.md"):
        exec(examples(guide)[0].code, {})
    Path("offers.csv").rename("decisions.csv")


def test_the_readmes_examples_run(follow, shrink):
    bring_files()
    shrink("train", on="Fetch", demos="scripted:2")
    shrink("train", steps=10, set=BRIEF_WITH_DEMOS)
    shrink("sweep", steps=10, set=BRIEF, workers=1)
    shrink("observe_fit", set={"steps": 2})
    followed = follow("README.md", skip=["ClothHang", "Pong"])  # their guides train on these

    assert result("runs/mine")["clone"]["episodes"] == 2
    assert onnxruntime.InferenceSession("policy.onnx").get_outputs()[0].name == "action"
    assert len([*Path("sweeps/tau").glob("*/*/result.json")]) == 10
    assert "The target is better" in followed.printed("estimate")
    chances = secondhand.load_observer("players.observer").watch().predict("red")
    assert set(chances) == {"left", "right"}
    with gymnasium.make("FetchPickAndPlace-v4") as env:
        assert followed.names["policy"](env.reset(seed=0)[0]) in env.action_space
