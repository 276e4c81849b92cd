import pickle
import subprocess
import sys

import h5py
import numpy as np
import polars as pl
import pytest

from secondhand.episodes.read import read_episodes


def test_episodes_dicts_and_steps_in_memory(truth, flat, matches):
    dicts = [
        {"obs": e.observations, "acts": e.actions.tolist(), "rews": e.rewards, "done": e.terminated}
        for e in truth
    ]
    steps = [dict(zip(flat, row, strict=True)) for row in zip(*flat.values(), strict=True)]

    for source in (truth, iter(truth), dicts, flat, steps):
        matches(read_episodes(source))
    assert np.shares_memory(read_episodes(truth[1]).episodes[0].actions, truth[1].actions)


def test_mismatched_lengths_name_the_episode(truth, refusal):
    short = {"observations": np.zeros((2, 11)), "actions": np.zeros((5, 2))}
    assert "episode 1: 5 actions need 6 observations" in refusal([truth[0], short])


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([], "no episodes"),
        (3, "type int"),
        ([None], "type NoneType"),
        ("", "path"),
        ({}, "no actions"),
    ],
)
def test_other_objects_are_refused(refusal, source, message):
    assert message in refusal(source)


@pytest.fixture(params=["npz", "h5", "parquet"])
def saved(request, tmp_path, flat):
    path = tmp_path / f"demos.{request.param}"
    if request.param == "npz":
        np.savez(path, **flat)
    elif request.param == "parquet":
        pl.DataFrame(flat).write_parquet(path)
    else:
        with h5py.File(path, "w") as file:
            file.update(flat)
    return path


def test_the_name_does_not_matter_and_the_file_is_untouched(saved, matches):
    path = saved.rename(saved.with_name("demos[1].csv"))
    before = path.read_bytes(), path.stat().st_mtime_ns

    matches(read_episodes(path))
    assert (path.read_bytes(), path.stat().st_mtime_ns) == before


@pytest.mark.parametrize("share", [0, 0.1, 0.5, 0.99])
def test_a_file_cut_short_is_named_even_in_a_folder(saved, refusal, share):
    content = saved.read_bytes()
    saved.write_bytes(content[: int(len(content) * share)])

    assert saved.name in refusal(saved)
    assert saved.name in refusal(saved.parent)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (pickle.dumps([1]), "is a pickle"),
        (b"\x93NUMPY\x01\x00", "holds one array"),
        (b"\0\0\0\x18ftypmp42", "is a video"),
        (b"name,age\nx,3\n", "found no actions among 'name', 'age'"),
    ],
)
def test_a_file_of_another_kind_is_called_what_it_is(tmp_path, refusal, content, message):
    (tmp_path / "demos").write_bytes(content)
    assert message in refusal(tmp_path / "demos")


def test_a_wrong_path_gets_the_nearest_name(tmp_path, refusal):
    assert "it is empty" in refusal(tmp_path)
    (tmp_path / "demos.npz").touch()
    assert f"Did you mean {tmp_path / 'demos.npz'}?" in refusal(tmp_path / "demo.npz")


def test_reading_an_npz_imports_no_other_formats_library(tmp_path, flat):
    np.savez(tmp_path / "demos", **flat)
    program = (
        "import sys; from secondhand.episodes.read import read_episodes;"
        "read_episodes(sys.argv[1]);"
        "print({'h5py', 'polars', 'pyarrow', 'minari', 'gymnasium', 'jax'} & set(sys.modules))"
    )
    printed = subprocess.check_output([sys.executable, "-c", program, tmp_path / "demos.npz"])
    assert printed.strip() == b"set()"
