"""How far a scene departs from the task's own."""

from dataclasses import dataclass

import numpy as np

TRAINING = (0.0, 1.0)
UNSEEN = (1.0, 1.5)


@dataclass(frozen=True)
class Band:
    """Draws departures whose size, as a share of the training range, lies between two limits."""

    rng: np.random.Generator
    unseen: bool

    def size(self, *shape: int) -> np.ndarray:
        return self.rng.uniform(*(UNSEEN if self.unseen else TRAINING), shape)

    def signed(self, *shape: int) -> np.ndarray:
        return self.size(*shape) * self.rng.choice([-1, 1], shape)

    def vector(self, dimensions: int = 3) -> np.ndarray:
        direction = self.rng.normal(size=dimensions)
        return self.size() * direction / np.linalg.norm(direction)
