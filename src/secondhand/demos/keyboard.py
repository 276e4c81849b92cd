"""A person at the keyboard as the demonstrator."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from secondhand.demos.controls import controls_for
from secondhand.errors import InputError, require
from secondhand.tasks import viewing
from secondhand.tasks.scripted import Actor
from secondhand.tasks.task import Step, Task

logger = logging.getLogger(__name__)

FASTEST = 15  # steps a second that a person can follow


@contextmanager
def keyboard(task: Task) -> Iterator[Actor]:
    """A window on the task. Escape, or closing it, raises KeyboardInterrupt."""
    legend, control = controls_for(task)
    pygame = require("pygame", "video")
    logger.info("Keys: %s. Escape stops and saves.", legend)
    pygame.display.init()
    if pygame.display.get_driver() == "offscreen":
        raise InputError("Recording from the keyboard needs a screen, and none was found.")
    clock = pygame.time.Clock()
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
            while not held:  # an episode waits for the first key
                listen()
        return control(held)

    try:
        yield act
    finally:
        pygame.display.quit()
