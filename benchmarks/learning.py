"""The learning results in the docs: `default`, no settings, seeds counted from 0.

    python benchmarks/learning.py --data path/to/demos --out runs/results [ROW ...] [--seed N]

`--data` holds the public recordings that docs/results.md names. Finished runs are kept, and
stopped ones resumed, so the command can be repeated or shared between processes by seed.
"""

import argparse
import json
import statistics
from pathlib import Path

import secondhand

BIT_FLIP = "secondhand:secondhand/BitFlip-v0"
ROWS = {  # task, demonstrations, steps, seeds
    "pick": ("FetchPickAndPlace-v4", "scripted:20", 20_000, 5),
    "door": ("AdroitHandDoorSparse-v1", "minari_door_human", 100_000, 3),
    "push": ("FetchPush-v4", None, 100_000, 3),
    "pendulum": ("Pendulum-v1", None, 10_000, 3),
    "reacher": ("Reacher-v5", None, 20_000, 1),
    "hopper": ("Hopper-v5", None, 30_000, 1),
    "maze": ("PointMaze_UMaze-v3", None, 20_000, 1),
    "mountain-car": ("MountainCarContinuous-v0", None, 20_000, 1),
    "her-npz": ("FetchPickAndPlace-v4", "her_npz_fetch/data_fetch_random_50.npz", 20_000, 3),
    "stack-2": ("secondhand/Stack-v0", "scripted:100", 40_000, 1),
    "stack-3": ("secondhand/Stack-v0", "scripted:100", 150_000, 1),
    "peg": ("secondhand/PegInsert-v0", "scripted:20", 30_000, 3),
    "slide": ("FetchSlide-v4", "scripted:20", 120_000, 1),
    "cartpole": ("CartPole-v1", None, 100_000, 3),
    "acrobot": ("Acrobot-v1", None, 40_000, 1),
    "lander": ("LunarLander-v3", None, 100_000, 1),
    "bits-50": (BIT_FLIP, None, 120_000, 3),
    "bits-20": (BIT_FLIP, None, 120_000, 1),
    "diagonal": ("secondhand/ClothDiagonal-v0", "scripted:20", 40_000, 1),
    "tape": ("secondhand/ClothTape-v0", "scripted:20", 40_000, 1),
    "hang": ("secondhand/ClothHang-v0", "scripted:20", 40_000, 1),
    "hang-64": ("secondhand/ClothHang-v0", "scripted:20", 40_000, 1),
    "diagonal-plain": ("secondhand/ClothDiagonal-v0", "scripted:20", 15_000, 1),
    "pick-camera": ("FetchPickAndPlace-v4", "scripted:20", 30_000, 1),
}
ARGUMENTS = {
    "stack-3": {"task_arg": {"blocks": 3}},
    "bits-50": {"task_arg": {"bits": 50}},
    "bits-20": {"task_arg": {"bits": 20}},
    **{row: {"randomise": "all"} for row in ("diagonal", "tape", "hang")},
    "hang-64": {"randomise": "all", "pixels": 64},
    "pick-camera": {"camera": "external_camera_0", "depth": 1.5},
}
ON_UNSEEN_SCENES = ("diagonal", "tape", "hang", "hang-64", "diagonal-plain")


def result_of(row, seed, data, out, changes):
    task, demos, steps, _ = ROWS[row]
    folder = out / "-".join([row, *changes, str(seed)])
    if not (folder / "run.json").exists():
        source = data / demos if demos and ":" not in demos else demos
        given = {"set": changes, **ARGUMENTS.get(row, {})}
        secondhand.train(task, source, steps=steps, seed=seed, out=folder, **given)
    elif not (folder / "result.json").exists():
        secondhand.resume(folder)
    return json.loads((folder / "result.json").read_text())


def scores(evaluations):
    key, form = (
        ("mean_return", ".0f")
        if evaluations[0]["success_rate"] is None
        else ("success_rate", ".0%")
    )
    values = [evaluation[key] for evaluation in evaluations]
    return (
        f"{', '.join(format(v, form) for v in values)} (median {statistics.median(values):{form}})"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", default=list(ROWS), metavar="ROW", help=", ".join(ROWS))
    parser.add_argument("--data", type=Path, default=Path())
    parser.add_argument("--out", type=Path, default=Path("runs/results"))
    parser.add_argument("--seed", type=int)
    parser.add_argument("--set", action="append", default=[], help="to compare with `default`")
    given = parser.parse_args()
    for row in given.rows:
        seeds = range(ROWS[row][3]) if given.seed is None else [given.seed]
        results = [result_of(row, seed, given.data, given.out, given.set) for seed in seeds]
        clones = f"; clone {scores([r['clone'] for r in results])}" if results[0]["clone"] else ""
        if row in ON_UNSEEN_SCENES:
            unseen = [vars(secondhand.evaluate(result["run"], unseen=True)) for result in results]
            clones += f"; unseen scenes {scores(unseen)}"
        seconds = statistics.median(result["seconds"] for result in results)
        print(f"{row}: {scores(results)}{clones}; median {seconds:.0f} s", flush=True)
