"""A person at the keyboard as the demonstrator."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from secondhand.errors import InputError, require
from secondhand.spaces import ActionBounds
from secondhand.tasks import viewing
from secondhand.tasks.scripted import Actor
from secondhand.tasks.task import Step, Task

logger = logging.getLogger(__name__)

# For each action dimension, the key that raises it and the key that lowers it.
KEY_PAIRS = [("right", "left"), ("up", "down"), *zip("qwertyui", "asdfghjk", strict=True)]
FASTEST = 15  # steps a second that a person can follow
RAMP = 0.25  # of the way to a full action per step, so that a tap is a small move


@contextmanager
def keyboard(task: Task) -> Iterator[Actor]:
    """A window on the task. Escape, or closing it, raises KeyboardInterrupt."""
    if task.action_space.low.size > len(KEY_PAIRS) or not task.action_space.is_bounded():
        raise InputError(
            f"The keyboard drives up to {len(KEY_PAIRS)} bounded action dimensions, and "
            f"{task.name} has {task.action_space}."
        )
    bounds = ActionBounds.linear(task.action_space.low, task.action_space.high)
    pygame = require("pygame", "video")
    pairs = KEY_PAIRS[: bounds.size]
    legend = ", ".join(f"{index}: {up}/{down}" for index, (up, down) in enumerate(pairs))
    logger.info("Keys for each action dimension: %s. Escape stops and saves.", legend)
    pygame.display.init()
    if pygame.display.get_driver() == "offscreen":
        raise InputError("Recording from the keyboard needs a screen, and none was found.")
    clock, level = pygame.time.Clock(), np.zeros(bounds.size)
    held: set[str] = set()

    def show() -> None:
        picture = pygame.surfarray.make_surface(viewing.frame(task).swapaxes(0, 1))
        window = pygame.display.get_surface() or pygame.display.set_mode(picture.get_size())
        pygame.display.set_caption(f"{task.name}   {legend}")
        window.blit(picture, (0, 0))
        pygame.display.flip()

    def listen() -> None:
        clock.tick(min(viewing.frames_per_second(task), FASTEST))
        for event in pygame.event.get():
            if event.type in (pygame.KEYDOWN, pygame.KEYUP):
                change = held.add if event.type == pygame.KEYDOWN else held.discard
                change(pygame.key.name(event.key))
            if event.type == pygame.QUIT or "escape" in held:
                raise KeyboardInterrupt

    def act(_: Step) -> np.ndarray:
        show()
        listen()
        if task.steps == 0:
            level[:] = 0
            while not held:  # an episode waits for the first key
                listen()
        wanted = np.array([(up in held) - (down in held) for up, down in pairs])
        level[:] = np.where(wanted * level < 0, 0, level)
        level[:] = np.where(wanted, (level + RAMP * wanted).clip(-1, 1), 0)
        return bounds.to_task(level)

    try:
        yield act
    finally:
        pygame.display.quit()
