"""A task whose scene is drawn afresh at each reset, from the reset's seed."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import gymnasium
import numpy as np

from secondhand.errors import InputError
from secondhand.seeds import Stream, generator
from secondhand.tasks.mujoco_state import model_arrays
from secondhand.tasks.scenes import looks, physics
from secondhand.tasks.scenes.band import Band
from secondhand.tasks.scenes.camera import Camera
from secondhand.tasks.scenes.renderer import Edit
from secondhand.tasks.spec import ASPECTS

DELAY = 0.3  # of a step


class Randomised(gymnasium.Wrapper):
    """Each aspect has its own random numbers, so switching one off leaves the others alone."""

    def __init__(
        self, env: gymnasium.Env, camera: Camera | None, aspects: Sequence[str], unseen: bool
    ) -> None:
        super().__init__(env)
        task: Any = env.unwrapped
        self._model, self._camera, self._unseen = task.model, camera, unseen
        lacks = self._lacks()
        for aspect in set(aspects) & set(lacks):
            raise InputError(f"Randomising {aspect} does nothing without {lacks[aspect]}.")
        self.aspects = (
            [name for name in ASPECTS if name not in lacks] if "all" in aspects else aspects
        )
        self._own = [array.copy() for array in model_arrays(self._model)]
        self._colours = looks.own_colours(self._model)
        self._distance = camera.distance() if camera else 0.0
        self._bands = self._seeded(int(np.random.default_rng().integers(2**31)))
        self._is_plain = False
        self._before: np.ndarray | None = None
        self._undo_physics()

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict]:
        bands = self._bands = self._bands if seed is None else self._seeded(seed)
        self._undo_physics()
        if not self._is_plain:
            self._draw_physics(bands)
        self._draw_look(bands)
        return super().reset(seed=seed, options=options)

    def step(self, action: Any) -> Any:
        """A late action shares its step with the one before."""
        before, self._before = self._before, np.array(action)
        if self._delay and before is not None:
            action = (action + self._delay * (before - action)).astype(before.dtype)
        return super().step(action)

    @contextmanager
    def plain_physics(self) -> Iterator[None]:
        before, self._is_plain = self._is_plain, True
        try:
            yield
        finally:
            self._is_plain = before

    def redraw_look(self) -> None:
        """Within an episode. The goal's picture stays as it was."""
        self._draw_look(self._bands)

    def undo(self) -> None:
        self._undo_physics()
        self._draw_look({})

    def _draw_physics(self, bands: dict[str, Band]) -> None:
        if "size" in bands:
            physics.resize(bands["size"], self._model)
        if "physics" in bands:
            physics.vary(bands["physics"], self._model)
        if "delay" in bands:
            self._delay = DELAY * float(bands["delay"].size())

    def _draw_look(self, bands: dict[str, Band]) -> None:
        edits: list[Edit] = []
        if "texture" in bands:
            edits.append(looks.Textures(bands["texture"], self._model, self._colours))
        if "lighting" in bands:
            edits.append(looks.Lighting(bands["lighting"], self._model))
        if "camera" in bands:
            edits.append(looks.CameraPose(bands["camera"], self._distance))
        if self._camera:
            self._camera.edits = edits
            self._camera.depth_noise = (
                looks.DepthNoise(bands["depth"]) if "depth" in bands else None
            )

    def _undo_physics(self) -> None:
        if {"size", "physics"} & set(self.aspects):
            for array, own in zip(model_arrays(self._model), self._own, strict=True):
                array[:] = own
        self._delay = 0.0
        self._before = None

    def _seeded(self, seed: int) -> dict[str, Band]:
        return {
            name: Band(generator(seed, Stream.SCENES, ASPECTS.index(name)), self._unseen)
            for name in self.aspects
        }

    def _lacks(self) -> dict[str, str]:
        """What is missing, for each aspect that cannot vary here."""
        lacks = {} if self._camera else dict.fromkeys(("texture", "lighting", "camera"), "--camera")
        if not (self._camera and self._camera.depth):
            lacks["depth"] = "--depth"
        if not (self._model.nflex or physics.resizable(self._model).any()):
            lacks["size"] = "a loose object or a cloth"
        if not isinstance(self.action_space, gymnasium.spaces.Box):
            lacks["delay"] = "continuous actions"
        return lacks
