"""A scripted builder. It looks at the observation and nothing else."""

import numpy as np

from secondhand.spaces import ACHIEVED, DESIRED
from secondhand.tasks.fetch import HOLDING, toward
from secondhand.tasks.stack import rules
from secondhand.tasks.steering import CLOSE, OPEN, UP

OVERHEAD = 0.065  # above a block's centre, where open fingers pass over it


def intended(observation: dict[str, np.ndarray], misjudged: np.ndarray) -> np.ndarray:
    """Put the lowest block that is out of place on the one below, off by `misjudged`."""
    state, blocks = observation["observation"], rules.positions(observation[ACHIEVED])
    gripper, gap = state[:3], state[6:8].sum()
    rests = np.vstack([rules.positions(observation[DESIRED])[0], blocks[:-1] + rules.SIDE * UP])
    is_near = np.linalg.norm(blocks - gripper, axis=-1) < 0.025
    is_set = (_apart(blocks - rests) < 0.03) & (np.abs(blocks - rests)[:, 2] < 0.008)
    level = int(np.append(is_set, False).argmin())
    safe = blocks[max(level - 1, 0), 2] + OVERHEAD
    withdraw = toward(gripper, _over(gripper, safe + 0.02 if gap > HOLDING else gripper[2]), OPEN)
    if level == len(blocks):
        return withdraw
    if is_near[level]:
        if gap > HOLDING:
            return toward(gripper, blocks[level], CLOSE)
        return toward(blocks[level], _carried(blocks[level], rests[level] + misjudged), CLOSE)
    if _apart(blocks[level] - gripper) < 0.02:
        return toward(gripper, blocks[level], OPEN)
    if gripper[2] < safe - 0.015 and _apart(blocks[max(level - 1, 0)] - gripper) < 0.07:
        return withdraw
    height = safe if _apart(blocks[level] - gripper) > 0.06 else blocks[level, 2] + OVERHEAD
    return toward(gripper, _over(blocks[level], height), OPEN)


def _carried(block: np.ndarray, rest: np.ndarray) -> np.ndarray:
    """Up, across, and down."""
    away = _apart(rest - block)
    if away < 0.012:
        return rest - 0.01 * UP
    is_blocked = block[2] < rest[2] + 0.005 and away < 0.12
    return _over(block if is_blocked else rest, rest[2] + 0.025)


def _over(spot: np.ndarray, height: float) -> np.ndarray:
    return np.append(spot[:2], height)


def _apart(offset: np.ndarray) -> np.ndarray:
    return np.linalg.norm(offset[..., :2], axis=-1)
