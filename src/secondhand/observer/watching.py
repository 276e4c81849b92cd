"""Following one agent a step at a time, with the same results as on its log."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from secondhand.errors import InputError, unknown
from secondhand.observer import counts
from secondhand.observer.layers import State
from secondhand.observer.log import label, written
from secondhand.observer.network import Rows
from secondhand.observer.observer import Observer, Opinions, opinions
from secondhand.spaces import by_key


class Watch:
    """What an observer has seen of one agent. Time per step does not grow with the history."""

    def __init__(self, observer: Observer) -> None:
        self.observer = observer
        self.embedding = np.zeros(observer.design.embedding)
        """The agent's character, from every step so far."""
        self._places = {label(name): place for place, name in enumerate(observer.actions)}
        self._state: State = {}
        self._here: dict[str, np.ndarray] = defaultdict(self._nothing)
        self._anywhere = self._nothing()
        self.end_episode()

    def predict(self, observation: Any) -> dict[str, float]:
        """The probability of each action. Asking changes nothing."""
        found = self._consult(observation, -1, None)[0]
        probabilities = np.exp(found.trusting(self.observer.trust))[0]
        return dict(zip(self.observer.actions, probabilities.tolist(), strict=True))

    def update(self, observation: Any, action: Any, reward: float | None = None) -> None:
        """Take in what the agent did on seeing `observation`, and what it got."""
        if label(action) and label(action) not in self._places:
            raise unknown("action", written(action), self.observer.actions)
        place = self._places.get(label(action), -1)
        found, self._state, situation = self._consult(observation, place, reward)
        self.embedding = found.embedding[0]
        self._last = self._nothing()
        self._last[0, place] = place >= 0
        for tally in (self._here[situation], self._lately[situation], self._anywhere):
            tally += self._last
        self._step += 1

    def end_episode(self) -> None:
        self._step = 0
        self._lately: dict[str, np.ndarray] = defaultdict(self._nothing)
        self._last = self._nothing()

    def _nothing(self) -> np.ndarray:
        return np.zeros((1, len(self._places)))

    def _consult(
        self, observation: Any, action: int, reward: float | None
    ) -> tuple[Opinions, State, str]:
        observer, coding = self.observer, self.observer.coding
        inputs, situations = coding.inputs(self._by_feature(observation), 1)
        names = observer.counted(situations).names
        here, lately = (
            tally.get(names[0], self._nothing()) for tally in (self._here, self._lately)
        )
        tallies = counts.Tallies(here, lately, self._anywhere, self._last)
        hints, evidence = counts.hints(tallies, observer.pooled(names), observer.pool.strength)
        rows = Rows(
            action=np.array([action]),
            reward=coding.rewards(None if reward is None else np.array([reward]), 1),
            new_agent=np.array([not self._state]),
            new_episode=np.array([self._step == 0]),
            new_chapter=np.array([self._step % coding.chapter == 0]),
            hints=hints,
            evidence=evidence,
            **inputs,
        )
        return *opinions(observer.design, observer.precise, rows, self._state), names[0]

    def _by_feature(self, observation: Any) -> dict[str, np.ndarray]:
        """A dict by name, the only feature's value, or a value for each feature in order."""
        names = self.observer.coding.names
        if isinstance(observation, Mapping):
            given: Mapping[str, Any] = by_key(observation)
        elif len(names) == 1:
            given = {names[0]: observation}
        elif isinstance(observation, list | tuple | np.ndarray) and len(observation) == len(names):
            given = dict(zip(names, observation, strict=True))
        else:
            raise InputError(f"An observation needs a value for each of {', '.join(names)}.")
        if missing := [name for name in names if name not in given]:
            raise InputError(f"The observation lacks {missing[0]!r}.")
        arrays = {name: np.asarray(given[name])[None] for name in names}
        return {
            name: np.array([written(array.item())]) if array.dtype == object else array
            for name, array in arrays.items()
        }
