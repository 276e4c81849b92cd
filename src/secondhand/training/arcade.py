"""Playing many Atari games at once, and picking them all up again after a restart."""

import zlib
from typing import Any

import numpy as np

from secondhand.files.stored import Arrays
from secondhand.policies.policy import Policy
from secondhand.replay.replay import Replay
from secondhand.seeds import Stream, episode_seed
from secondhand.tasks.atari import Consoles, Outcomes
from secondhand.training.exploration import EpsilonGreedy

# Seeding reloads the game, which takes as long as 250 steps, so it is not done for every episode.
# A resumed run plays again all that followed it.
STEPS_PER_SEED = 3000


class ArcadeCollector:
    """All games move together, and their steps are then handed to replay one at a time."""

    episode = 0  # only a pupil takes turns by episode, and DQN has none

    def __init__(
        self, consoles: Consoles, explorer: EpsilonGreedy, replay: Replay, seed: int
    ) -> None:
        self._consoles, self._explorer, self._replay, self._seed = consoles, explorer, replay, seed
        self.steps = 0
        self._games = consoles.count
        self._seeds_used = 0
        self._seeds = [0] * self._games
        self._played: list[list[int]] = [[] for _ in range(self._games)]  # since each one's seed
        self._actions: Any = np.zeros((0, 2))
        self._outcomes: Outcomes | None = None

    def step(self, policy: Policy | None, explore: bool = True) -> None:
        game = self.steps % self._games
        if game == 0 or self._outcomes is None:
            self._move_all(policy)
        assert self._outcomes
        screen, reward, terminated, _, lost_life = (part[game] for part in self._outcomes)
        self._replay.add(self._actions[game], reward, screen, terminated, None, game, lost_life)
        self.steps += 1

    def wind_down(self) -> bool:
        return True  # tests have a console of their own

    def settle(self) -> None:
        """Its steps are in replay as soon as they are counted."""

    def snapshot(self) -> tuple[dict[str, Any], Arrays]:
        header = {
            "steps": self.steps,
            "seeds_used": self._seeds_used,
            "seeds": self._seeds,
            "checksum": self._checksum(),
        }
        played = {
            f"played/{game}": np.array(each, np.int8) for game, each in enumerate(self._played)
        }
        return header, {"actions": np.array(self._actions), **played}

    def restore(self, header: dict[str, Any], arrays: Arrays) -> bool:
        """Play each game again from its seed, started so that all arrive together.

        Says whether they went as before. If not, the next step begins new ones.
        """
        self.steps, self._seeds_used = header["steps"], header["seeds_used"]
        self._seeds, self._actions = header["seeds"], arrays["actions"]
        self._played = [arrays[f"played/{game}"].tolist() for game in range(self._games)]
        lengths = np.array([*map(len, self._played)])
        for left in range(lengths.max(), 0, -1):
            if self._outcomes is None:
                self._consoles.reset(np.ones(self._games, bool), self._seeds)
            else:
                self._consoles.reset(self._outcomes.ended)
                self._consoles.reset(lengths == left, self._seeds)
            actions = [each[-left] if left <= len(each) else 0 for each in self._played]
            self._outcomes = self._consoles.step(actions)
        if self._checksum() != header["checksum"]:
            self._outcomes = None
        return self._outcomes is not None

    def _move_all(self, policy: Policy | None) -> None:
        self._begin_games()
        intended = (
            policy.unit_action(self._replay.latest(policy.interface.layout))
            if policy
            else [None] * self._games
        )
        first = self.steps - self.steps % self._games
        self._actions = [self._explorer(one, first + game) for game, one in enumerate(intended)]
        for played, (choice, _) in zip(self._played, self._actions, strict=True):
            played.append(choice)
        self._outcomes = self._consoles.step([choice for choice, _ in self._actions])

    def _begin_games(self) -> None:
        ended = self._outcomes.ended if self._outcomes else np.ones(self._games, bool)
        if not ended.any():
            return
        is_due = [not self._outcomes or len(each) >= STEPS_PER_SEED for each in self._played]
        for game in np.flatnonzero(ended & is_due).tolist():
            self._seeds[game] = episode_seed(self._seed, Stream.TRAINING_EPISODES, self._seeds_used)
            self._seeds_used += 1
            self._played[game] = []
        screens = self._consoles.reset(ended & ~np.array(is_due))
        screens |= self._consoles.reset(ended & is_due, self._seeds)
        for game, screen in screens.items():
            self._replay.begin(screen, game)

    def _checksum(self) -> int:
        return zlib.crc32(b"".join(part.tobytes() for part in self._outcomes or ()))
