"""The one training loop. Acting and learning overlap, and still a seed gives one result.

Each round starts a burst of updates, and while that runs, steps the task with the weights from
the burst before. Nothing depends on which of the two finishes first.
"""

import math
from typing import Any

import jax
import numpy as np

from secondhand.agents.learner import Learner, agent_for
from secondhand.errors import InputError
from secondhand.files.stored import Arrays, nested, within
from secondhand.policies.policy import Policy
from secondhand.replay.replay import Drawn
from secondhand.replay.room import burst_rows
from secondhand.seeds import Stream, generator, jax_key
from secondhand.training.evaluation import Evaluation, Outcome, outcomes
from secondhand.training.job import Job
from secondhand.training.selection import Candidate, Rank, Shortlist, next_test
from secondhand.training.tutoring import Tutoring


class Trainer:
    def __init__(self, job: Job) -> None:
        self.job, recipe = job, job.recipe
        self.replay = job.replay()
        self.store = self.replay.store
        self.collector = job.collector(self.replay)
        self._actor = job.teacher or job.first
        self._tutoring = job.teacher and Tutoring(job, job.teacher, self.replay)
        # With a pupil, that is what predicts the state.
        settings = recipe.but(state_weight=0).agent if job.teacher else recipe.agent
        agent = agent_for(recipe.networks, settings, recipe.replay.discount)
        self._learner = Learner(agent, self._actor, job.layout, job.known)
        self._state = self._learner.init(
            generator(job.seed, Stream.WEIGHTS, 1), job.first_is_trained
        )
        self._drawn = Drawn(np.zeros((0, 0), np.int64), np.zeros((0, 0), np.int64))
        self._acting = job.first
        """The policy that is tested and saved. It is the actor, unless that is its teacher."""
        self._next_test = 0
        self.updates = 0
        self.shortlist = Shortlist()
        self.metrics: list[dict[str, Any]] = []

    @property
    def steps(self) -> int:
        return self.collector.steps

    def latest_policy(self) -> Policy:
        """Waits for the burst under way."""
        actor = self._finite(self._learner.policy(self._state))
        return self._finite(self._tutoring.latest_policy()) if self._tutoring else actor

    def advance(self, limit: int) -> None:
        """Go on to the end of this round, or to step `limit` if that comes first."""
        schedule = self.job.recipe.schedule
        if self.steps == 0:
            self._test()
        end = (self.steps // schedule.round_steps + 1) * schedule.round_steps
        holding = self.job.first_is_trained and end <= schedule.hold_steps
        has_data = self.steps > 0 or bool(self.job.demos.episodes)
        is_warm = has_data and self.steps >= schedule.warmup_steps
        if is_warm and self.steps % schedule.round_steps == 0:
            if self.updates == 0:
                self._learn(schedule.pretrain_updates, holding)
            earned = int((end - schedule.warmup_steps) * schedule.updates_per_step + 1e-9)
            self._learn(schedule.pretrain_updates + earned - self.updates, holding)
            if self._tutoring:
                self._acting = self._finite(self._tutoring.learn(self._actor, self.steps))

        at_random = self.updates == 0 and not self.job.first_is_trained
        while self.steps < min(end, limit):
            self.collector.step(None if at_random else self._player(holding), explore=not holding)
            # One instance of the task serves for both, so a test waits for an episode to end.
            if self.steps >= self._next_test and self.collector.wind_down():
                self._test()
        self.collector.settle()

    def merit(self, policy: Any) -> Rank:
        episodes = self.job.recipe.evaluation.playoff_episodes
        return Evaluation.of(self._played(policy, Stream.PLAYOFF_EPISODES, episodes)).rank

    def _played(self, policy: Policy, stream: Stream, episodes: int) -> list[Outcome]:
        return outcomes(self.job.copies or self.job.task, policy, self.job.seed, stream, episodes)

    def _player(self, holding: bool) -> Policy:
        if self._tutoring and not holding and self._tutoring.is_pupils_turn(self.collector.episode):
            return self._acting
        return self._actor

    def _learn(self, updates: int, hold_actor: bool) -> None:
        """In whole cycles of the actor's delay, and in bursts of one size, which compile once."""
        recipe, delay = self.job.recipe, self._learner.agent.cycle
        usual = math.ceil(recipe.schedule.round_steps * recipe.schedule.updates_per_step / delay)
        interface = self._actor.interface
        windows = 1 + (recipe.replay.n_step if self.job.is_corrected else 1)
        rows = burst_rows(interface.layout, windows * interface.history)
        fitting = max(rows // (recipe.replay.batch_size * delay), 1)
        cycles, most = updates // delay, min(usual, fitting)
        for done in range(0, cycles, most):
            self._burst(delay * min(most, cycles - done), hold_actor)

    def _burst(self, updates: int, hold_actor: bool) -> None:
        rng = generator(self.job.seed, Stream.REPLAY, self.updates)
        batch, drawn = self.replay.sample(rng, updates, self.steps, with_frames=not self._tutoring)
        before = self._state
        # Queued before waiting on the burst under way, so that the learner never idles.
        self._state = self._learner.update(
            before,
            batch,
            self.replay.reward_range,
            jax_key(self.job.seed, self.updates),
            hold_actor,
        )
        self._actor = self._finite(self._learner.policy(before))
        self._acting = self._acting if self._tutoring else self._actor
        if self.updates:
            self.replay.report_errors(self._drawn, np.asarray(before.progress.errors))
        self._drawn = drawn
        self.updates += updates

    def _finite(self, policy: Policy) -> Policy:
        if not np.isfinite(policy.layers[-1].weight).all():
            rates = "learning_rate" if self.job.task.choices else "actor_rate and critic_rate"
            raise InputError(
                f"Learning diverged by step {self.steps:,}: the weights are NaN. Lower {rates}, "
                "or set normalise_inputs and scale_values."
            )
        return policy

    def _test(self) -> None:
        settings = self.job.recipe.evaluation
        played = self._played(self._acting, Stream.SELECTION_EPISODES, settings.eval_episodes)
        score = Evaluation.of(played)
        self.shortlist.consider(Candidate(score.rank, self.steps, self._acting))
        row = {
            "step": self.steps,
            "updates": self.updates,
            "success_rate": score.success_rate,
            "mean_return": score.mean_return,
        }
        self.metrics.append(row | (self._diagnostics(played) if self.updates else {}))
        self._next_test = next_test(self.steps, settings.eval_every)

    def _diagnostics(self, played: list[Outcome]) -> dict[str, float]:
        """The learner's own, and what its critic expected of the steps that were really played."""
        settings = self.job.recipe.replay
        first = self._learner.values(self._state, np.array([one.first_row for one in played]))
        last = self._learner.values(self._state, np.array([one.last_row for one in played]))
        earned, unplayed = [], []
        for one in played:
            life = one.first_life if settings.life_ends_value else None
            rewards = self.replay.clipped(one.rewards[:life])
            earned.append(rewards @ settings.discount ** np.arange(len(rewards)))
            unplayed.append((not (one.terminated or life)) * settings.discount ** len(rewards))
        return {
            "estimated_value": float(np.mean(first - np.array(unplayed) * last)),
            "discounted_return": float(np.mean(earned)),
            **self._learner.statistics(self._state),
            **(self._tutoring.statistics() if self._tutoring else {}),
        }

    def snapshot(self) -> tuple[dict[str, Any], Arrays]:
        """Everything that changes, except for replay's stored rows."""
        self.latest_policy()  # never save a run that has diverged
        header: dict[str, Any] = {
            "updates": self.updates,
            "next_test": self._next_test,
            "metrics": self.metrics,
        }
        arrays = nested("replay", self.replay.snapshot()) | nested("drawn", self._drawn._asdict())
        arrays |= _named("learner", self._state)
        parts = {
            "collector": self.collector.snapshot(),
            "shortlist": self.shortlist.snapshot(),
            "acting": self._acting.to_stored(),
        }
        if self._tutoring:
            arrays |= _named("pupil", self._tutoring.state)
            parts["teacher"] = self._actor.to_stored()
        for name, (its_header, its_arrays) in parts.items():
            header[name] = its_header
            arrays |= nested(name, its_arrays)
        return header, arrays

    def restore(self, header: dict[str, Any], arrays: Arrays) -> bool:
        """Returns whether the task repeated itself. A missing part raises KeyError."""
        self.updates, self._next_test = header["updates"], header["next_test"]
        self.metrics = header["metrics"]
        self.replay.restore(within("replay", arrays))
        self._drawn = Drawn(arrays["drawn/lanes"], arrays["drawn/ids"])
        self._state = _filled("learner", self._state, arrays)
        self.shortlist.restore(header["shortlist"], within("shortlist", arrays))
        self._acting = self._actor = Policy.from_stored(header["acting"], within("acting", arrays))
        if self._tutoring:
            self._tutoring.state = _filled("pupil", self._tutoring.state, arrays)
            self._actor = Policy.from_stored(header["teacher"], within("teacher", arrays))
        return self.collector.restore(header["collector"], within("collector", arrays))


def _named(prefix: str, state: Any) -> Arrays:
    return {
        f"{prefix}/{jax.tree_util.keystr(path, simple=True, separator='/')}": np.array(leaf)
        for path, leaf in jax.tree.leaves_with_path(state)
    }


def _filled(prefix: str, like: Any, arrays: Arrays) -> Any:
    leaves = [arrays[name] for name in _named(prefix, like)]
    return jax.tree.unflatten(jax.tree.structure(like), leaves)
