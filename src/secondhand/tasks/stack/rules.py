"""When a tower counts.

A goal is each block's position, from the bottom one up, and then 1 if the gripper is clear of them.
A goal that ends in 0, which only hindsight makes, does not mind where the gripper is.
"""

import numpy as np
from jaxtyping import Bool, Float

SIDE = 0.05  # metres, of a block
TOLERANCE = 0.05
LEVEL = SIDE / 2  # or a block that merely leans on the one below could be within the tolerance
CLEARANCE = 0.05  # from the fingertips to every block's centre

Goal = Float[np.ndarray, "*batch goal"]


def positions(goal: Goal) -> Float[np.ndarray, "*batch blocks 3"]:
    return goal[..., :-1].reshape(*goal.shape[:-1], goal.shape[-1] // 3, 3)


def tower(foot: np.ndarray, blocks: int) -> Goal:
    return np.append([foot + np.array([0, 0, SIDE * level]) for level in range(blocks)], 1.0)


def in_place(achieved: Goal, desired: Goal) -> Bool[np.ndarray, "*batch blocks"]:
    """The last block to be placed counts only once the gripper is clear."""
    gap = positions(achieved) - positions(desired)
    placed = (np.einsum("...i,...i", gap, gap) < TOLERANCE**2) & (np.abs(gap[..., 2]) < LEVEL)
    placed[..., -1] &= (achieved[..., -1] >= desired[..., -1]) | ~placed.all(axis=-1)
    return placed
