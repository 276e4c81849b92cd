import io
import json
import shlex

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from secondhand.episodes.read import read_episodes

CAMERA = "observation.images.top"


@pytest.fixture
def lerobot(tmp_path, truth, flat):
    def write(version, features=None, columns=None):
        episode = np.repeat(np.arange(len(truth)), [len(e) for e in truth])
        table = pa.table(
            {
                "observation.state": pa.array(
                    list(flat["observations"]), pa.list_(pa.float64(), 11)
                ),
                "action": list(flat["actions"]),
                "next.reward": flat["rewards"],
                "next.done": flat["terminals"],
                "episode_index": episode,
                "frame_index": np.concatenate([np.arange(len(e)) for e in truth]),
                **(columns or {}),
            }
        )
        (tmp_path / "data" / "chunk-000").mkdir(parents=True)
        files, name = (episode, "episode_{:06}") if version < "v3" else (episode // 6, "file-{:03}")
        for number in np.unique(files):
            path = tmp_path / "data" / "chunk-000" / f"{name.format(number)}.parquet"
            pq.write_table(table.filter(files == number), path)
        info = {"codebase_version": version, "fps": 10, "total_frames": len(table)}
        (tmp_path / "meta").mkdir()
        (tmp_path / "meta" / "info.json").write_text(
            json.dumps(info | {"features": features or {}})
        )
        return tmp_path

    return write


@pytest.mark.parametrize(
    ("version", "videos"), [("v2.1", f"chunk-000/{CAMERA}"), ("v3.0", f"{CAMERA}/chunk-000")]
)
def test_absent_video_is_noted_and_present_video_refused_with_a_map_that_works(
    lerobot, matches, refusal, version, videos
):
    folder = lerobot(version, {CAMERA: {"dtype": "video"}})
    recording = read_episodes(folder)
    matches(recording, last_observation=False)
    assert CAMERA in recording.notes[0]
    assert recording.control_period == 0.1

    (folder / "videos" / videos).mkdir(parents=True)
    (folder / "videos" / videos / "0.mp4").write_bytes(b"video")
    message = refusal(folder)
    assert f"'{CAMERA}' is video" in message
    advice = shlex.split(message.partition(" add ")[2].removesuffix("."))[1::2]
    matches(read_episodes(folder, advice), last_observation=False)


def test_pictures_in_the_table_are_decoded(lerobot):
    pixels = np.random.default_rng(0).integers(256, size=(6, 8, 3), dtype=np.uint8)
    Image.fromarray(pixels).save(picture := io.BytesIO(), "PNG")
    folder = lerobot(
        "v3.0", columns={CAMERA: [{"bytes": picture.getvalue(), "path": "0.png"}] * 39}
    )

    assert (read_episodes(folder).episodes[0].observations["images.top"] == pixels).all()


def test_missing_and_unfetched_files_are_named(lerobot, refusal):
    first, second, *_ = sorted(lerobot("v2.0").rglob("*.parquet"))
    first.unlink()
    assert "declares 39 steps, and its files hold 36" in read_episodes(second.parents[2]).notes[0]

    second.write_text("version https://git-lfs.github.com/spec/v1\n")
    assert f"{second.name} is a Git LFS pointer" in refusal(second.parents[2])
