from docs.short_runs import BRIEF_WITH_DEMOS, result
from PIL import Image
from seeing.conftest import opengl  # noqa: F401

import secondhand


def test_seeing_gives_policies_that_take_only_pictures_and_joints(follow, shrink):
    shrink("train", demos="scripted:1", steps=2, set=BRIEF_WITH_DEMOS)
    shrink("train", on="Fetch", pixels=32)
    shrink("evaluate", episodes=1)
    followed = follow("docs/seeing.md")
    assert "restore exactly" in followed.printed("check state")
    fetch, hang = (secondhand.load(result(run)["run"]) for run in ("runs/Fetch*", "runs/hang"))
    assert set(fetch.interface.layout.shapes) == {"image", "goal_image", "joints"}
    assert set(hang.interface.layout.shapes) == {"image", "joints"}
    with Image.open("hang.gif") as video:
        assert video.n_frames > 1
