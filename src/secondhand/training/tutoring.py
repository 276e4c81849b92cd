"""The loop's dealings with a pupil: when it learns, and whose turn it is to play."""

import math

from secondhand.agents.pupil import Pupil
from secondhand.policies.policy import Policy
from secondhand.replay.replay import Replay
from secondhand.replay.room import burst_rows
from secondhand.seeds import Stream, generator, jax_key
from secondhand.training.job import Job


class Tutoring:
    def __init__(self, job: Job, teacher: Policy, replay: Replay) -> None:
        recipe, self._replay, self._seed = job.recipe, replay, job.seed
        self._settings = settings = recipe.pupil
        state_weight = recipe.values()["state_weight"]
        self._pupil = Pupil(recipe.networks, settings, state_weight, job.first, teacher, job.layout)
        self.state = self._pupil.init(generator(job.seed, Stream.WEIGHTS, 2))
        interface = job.first.interface
        fitting = burst_rows(interface.layout, interface.history) // settings.pupil_batch
        earned = recipe.schedule.round_steps * settings.pupil_updates
        self._bursts = math.ceil(earned / max(fitting, 1))
        self._updates = max(round(earned / self._bursts), 1)

    def learn(self, teacher: Policy, step: int) -> Policy:
        """Start a round's updates, and give the policy as it was before them."""
        before = self.state
        rng = generator(self._seed, Stream.PUPIL, step)
        for _ in range(self._bursts):
            batches = self._replay.observations(rng, self._updates, self._settings.pupil_batch)
            key = jax_key(self._seed, int(rng.integers(2**32)))
            self.state = self._pupil.update(self.state, *batches, teacher, key)
        return self._pupil.policy(before)

    def latest_policy(self) -> Policy:
        return self._pupil.policy(self.state)

    def is_pupils_turn(self, episode: int) -> bool:
        share = self._settings.pupil_share
        return int((episode + 1) * share) > int(episode * share)

    def statistics(self) -> dict[str, float]:
        return {name: float(value) for name, value in self.state.progress.statistics.items()}
