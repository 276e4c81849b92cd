"""Time and memory to read each demonstration format, each in a fresh process.

    python benchmarks/reading.py [--episodes 1000] [--steps 1000] [FORMAT ...]

Steps have 25 observation entries and 4 action entries, in float32. Times include importing the
format's library, with the files in the page cache. Memory is how far the resident peak rose above
that of a process that read a single episode of the same format. Linux only.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from secondhand.episodes.episode import Episode
from secondhand.episodes.read import read_episodes


def flat(episodes):
    return {
        "observations": np.concatenate([e.observations["observation"][:-1] for e in episodes]),
        "actions": np.concatenate([e.actions for e in episodes]),
        "rewards": np.concatenate([e.rewards for e in episodes]),
        "terminals": np.zeros(sum(map(len, episodes)), bool),
        "timeouts": np.concatenate([np.arange(len(e)) == len(e) - 1 for e in episodes]),
    }


def save_hdf5(path, arrays):
    import h5py

    with h5py.File(path / "demos.h5", "w") as file:
        file.update(arrays)


def frame(episodes):
    import polars as pl

    arrays = flat(episodes)
    return pl.DataFrame(
        {
            "episode_index": np.repeat(np.arange(len(episodes)), len(episodes[0])),
            "frame_index": np.tile(np.arange(len(episodes[0])), len(episodes)),
            "observation.state": arrays["observations"],
            "action": arrays["actions"],
            "next.reward": arrays["rewards"],
        }
    )


def wide(episodes):
    table = frame(episodes)
    for column, stem in (("observation.state", "obs"), ("action", "action")):
        entries = table[column].to_numpy().T
        table = table.drop(column).with_columns(**{f"{stem}_{i}": x for i, x in enumerate(entries)})
    return table


def write_minari(path, episodes):
    from gymnasium.spaces import Box

    from secondhand.episodes import minari

    minari.write_minari(path, episodes, Box(-9, 9, (25,)), Box(-9, 9, (4,)))


def write_robomimic(path, episodes):
    arrays = {}
    for number, episode in enumerate(episodes):
        seen = episode.observations["observation"]
        demo = {"obs/object": seen[:-1], "next_obs/object": seen[1:], "actions": episode.actions}
        demo |= {"rewards": episode.rewards, "dones": np.zeros(len(episode), int)}
        arrays |= {f"data/demo_{number}/{name}": array for name, array in demo.items()}
    save_hdf5(path, arrays)


def write_d3rlpy(path, episodes):
    arrays = {"columns": ["observations", "actions", "rewards"], "num_episodes": len(episodes)}
    for number, episode in enumerate(episodes):
        values = episode.observations["observation"][:-1], episode.actions, episode.rewards
        arrays |= {f"{n}_{number}": v for n, v in zip(arrays["columns"], values, strict=True)}
    save_hdf5(path, arrays)


def write_lerobot(path, episodes, version, episodes_per_file):
    (path / "data").mkdir()
    (path / "meta").mkdir()
    (path / "meta" / "info.json").write_text(json.dumps({"codebase_version": version, "fps": 30}))
    for number, rows in enumerate(
        frame(episodes).iter_slices(episodes_per_file * len(episodes[0]))
    ):
        rows.write_parquet(path / "data" / f"file-{number}.parquet")


def write_imitation(path, episodes):
    arrays = flat(episodes)
    np.savez(
        path / "demos",
        obs=np.concatenate([e.observations["observation"] for e in episodes]),
        acts=arrays["actions"],
        rews=arrays["rewards"],
        indices=np.cumsum([len(e) for e in episodes])[:-1],
    )


def write_her(path, episodes):
    """A dict for each step is slow to write too, so episodes have Fetch's 50 steps."""
    seen = [[{"observation": o} for o in e.observations["observation"][:51]] for e in episodes]
    infos = [[{"is_success": np.float32(0)} for _ in range(len(e[1:]))] for e in seen]
    np.savez(path / "demos", obs=seen, acs=[e.actions[:50] for e in episodes], info=infos)


def write_npz_folder(path, episodes):
    for number, episode in enumerate(episodes):
        np.savez(path / str(number), **flat([episode]))


WRITERS = {
    "minari": write_minari,
    "robomimic": write_robomimic,
    "lerobot-v2": lambda path, episodes: write_lerobot(path, episodes, "v2.1", 1),
    "lerobot-v3": lambda path, episodes: write_lerobot(path, episodes, "v3.0", 500),
    "d4rl": lambda path, episodes: save_hdf5(path, flat(episodes)),
    "d3rlpy-2": write_d3rlpy,
    "imitation": write_imitation,
    "her": write_her,
    "npz": lambda path, episodes: np.savez(path / "demos", **flat(episodes)),
    "npz-folder": write_npz_folder,
    "parquet": lambda path, episodes: wide(episodes).write_parquet(path / "demos.parquet"),
    "csv": lambda path, episodes: wide(episodes).write_csv(path / "demos.csv"),
}


def report_reading(path):
    began = time.perf_counter()
    episodes = read_episodes(path).episodes
    seconds = time.perf_counter() - began
    peak = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024
    arrays = [a for e in episodes for a in (*e.observations.values(), e.actions, e.rewards)]
    size = sum(array.nbytes for array in arrays if array is not None)
    print(json.dumps([sum(map(len, episodes)), seconds, size, peak]))


def measure(write, episodes):
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder), episodes)
        return json.loads(subprocess.check_output([sys.executable, __file__, "--read", folder]))


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("formats", nargs="*", default=list(WRITERS))
    parser.add_argument("--episodes", type=int, default=1000)
    parser.add_argument("--steps", type=int, default=1000, help="in each episode")
    parser.add_argument("--read", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.read:
        return report_reading(options.read)

    random, steps = np.random.default_rng(0), options.steps
    episodes = [
        Episode(
            random.random((steps + 1, 25), np.float32),
            random.random((steps, 4), np.float32),
            random.random(steps),
        )
        for _ in range(options.episodes)
    ]
    print("| Format | Steps | Seconds | Episodes, MB | Peak, MB |\n|---|---|---|---|---|")
    for name in options.formats:
        *_, idle = measure(WRITERS[name], episodes[:1])
        count, seconds, size, peak = measure(WRITERS[name], episodes)
        megabytes = f"{size / 1e6:.0f} | {(peak - idle) / 1e6:.0f}"
        print(f"| {name} | {count:,} | {seconds:.1f} | {megabytes} |", flush=True)
    return None


if __name__ == "__main__":
    main()
