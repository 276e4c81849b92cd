"""Scripted controllers for the towel: fetch a vertex, carry it along a path, and let go."""

from collections.abc import Callable
from functools import cache

import numpy as np

from secondhand.tasks.cloth.task import STRIDE, Cloth, ClothDiagonal, ClothHang, ClothTape
from secondhand.tasks.steering import CLOSE, OPEN, UP, no_faster_than

SPEED = 0.7  # of a full action
ARRIVED, PASSED = 0.012, 0.03
ARC = 0.25  # a fold's height, as a share of its length
OVER_THE_BAR = np.array([[0, -0.1, 0.03], [0, -0.02, 0.1], [0, 0.13, 0.08]])
DOWN_BEHIND = np.array([0, 0.7, -0.7])
BALANCED = 0.018


def controller(cloth: Cloth, misjudged: np.ndarray) -> Callable[[object], np.ndarray]:
    """For one episode, planned at its first step. Its aim is off by `misjudged`."""
    plan = cache(lambda: _plan(cloth, misjudged))

    def intended(_: object) -> np.ndarray:
        vertex, path = plan()
        if path and not cloth.is_holding:
            spot = cloth.towel[vertex]
            near = np.linalg.norm(spot - cloth.gripper) < ARRIVED and not cloth.is_closed
            return _toward(cloth, spot, CLOSE if near else OPEN)
        is_last = len(path) == 1 and not isinstance(cloth, ClothHang)
        if path and np.linalg.norm(path[0] - cloth.gripper) < (ARRIVED if is_last else PASSED):
            path.pop(0)
        if path:
            return _toward(cloth, path[0], CLOSE)
        if isinstance(cloth, ClothHang) and cloth.is_holding:
            lacking = -_overhang(cloth)
            if lacking > BALANCED:
                return _toward(cloth, cloth.gripper + 0.7 * lacking * DOWN_BEHIND, CLOSE)
        return np.array([0, 0, 0.2, OPEN])

    return intended


def _plan(cloth: Cloth, misjudged: np.ndarray) -> tuple[tuple[int, int], list[np.ndarray]]:
    flat, middle = cloth.flat, len(cloth.flat) // 2
    if isinstance(cloth, ClothDiagonal):
        return (0, -1), _arc(flat[0, -1], flat[-1, 0] + misjudged)
    if isinstance(cloth, ClothTape):
        return (0, middle), _arc(flat[0, middle], flat[cloth.row, middle] + misjudged)
    return (middle, -1), [*(cloth.data.mocap_pos[0] + misjudged + OVER_THE_BAR)]


def _arc(start: np.ndarray, end: np.ndarray) -> list[np.ndarray]:
    shares = np.linspace(0, 1, 7)[1:, None]
    height = 0.012 + ARC * np.linalg.norm(end - start) * np.sin(np.pi * shares)
    return [*(start + shares * (end - start)) * (1 - UP) + height * UP]


def _overhang(cloth: Cloth) -> float:
    """How far the towel's middle is past the bar, measured along the towel."""
    across = (cloth.towel - cloth.data.mocap_pos[0] - 0.02 * UP)[..., 1:]
    return float(np.mean(np.sign(across[..., 0]) * np.linalg.norm(across, axis=-1)))


def _toward(cloth: Cloth, target: np.ndarray, grip: float) -> np.ndarray:
    move = 0.8 * (target - cloth.gripper) / STRIDE
    return np.append(no_faster_than(SPEED, move), grip)
