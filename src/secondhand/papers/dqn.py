"""Mnih et al. (2013): one learner, with one set of settings, plays seven Atari games from pixels.

Steps are the agent's, of four frames each. The paper's "10 million frames" are taken to be those.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from secondhand.demos.rollout import play
from secondhand.episodes.episode import Start
from secondhand.papers import comparing, dqn_figures
from secondhand.papers.runs import Learner, Trained, trained
from secondhand.papers.study import Claim, Study, Table, advantage, exceeds, reaching
from secondhand.seeds import Stream, episode_seed, generator
from secondhand.tasks.spec import TaskSpec
from secondhand.tasks.task import Task
from secondhand.training.evaluation import student_interval


class Game(NamedTuple):
    steps: int
    random: float
    published: float


class Score(NamedTuple):
    """A mean over games, and its 95% interval."""

    mean: float
    low: float
    high: float

    @classmethod
    def of(cls, run: Trained) -> "Score":
        return cls(run.result["mean_return"], *run.result["return_interval"])

    def __str__(self) -> str:
        mean, low, high = (f"{value:,.{0 if abs(self.mean) >= 100 else 1}f}" for value in self)
        return f"{mean} ({low} to {high})"


GAMES = {
    "BeamRider": Game(200_000, 354, 4092),
    "Breakout": Game(4_000_000, 1.2, 168),
    "Enduro": Game(200_000, 0, 470),
    "Pong": Game(350_000, -20.4, 20),
    "Qbert": Game(200_000, 157, 1952),
    "Seaquest": Game(200_000, 110, 1705),
    "SpaceInvaders": Game(200_000, 179, 581),
}
QUICK_GAMES = {"Breakout": GAMES["Breakout"]._replace(steps=50_000)}
QUICK_SCORING = {"eval_every": 10_000, "playoff_episodes": 2, "final_episodes": 10}
PAPERS_STEPS = 10_000_000
NO_STICKY_ACTIONS = {"repeat_action_probability": 0}
FAITHFUL_GAME, FAITHFUL_STEPS = "Seaquest", 30_000
SMALL_TASK, SMALL_STEPS = "CartPole-v1", 10_000


def run(study: Study) -> None:
    _games(study)
    _with_and_without_replay(study)
    if not study.quick:
        _as_published(study)


def _games(study: Study) -> None:
    games = QUICK_GAMES if study.quick else GAMES
    scoring = QUICK_SCORING if study.quick else {}
    learners = {name: _player(name, game.steps).but(**scoring) for name, game in games.items()}
    runs = {name: run for name, (run,) in trained(study, learners).items()}
    rows = []
    for name, game in games.items():
        ours, by_chance = Score.of(runs[name]), _by_chance(study, name)
        rows.append([name, f"{game.steps:,}", str(ours), str(by_chance)])
        rows[-1] += [f"{game.random:g}", f"{game.published:g}"]
        study.claims.append(_beats_random(f"default beats random play at {name}", ours, by_chance))
        scores = (game.published, PAPERS_STEPS), (ours.mean, game.steps)
        study.claims.append(reaching(f"The score at {name}", *scores, "{:.4g}"))
    header = ["game", "steps", "default", "random", "the paper's random", "the paper's DQN"]
    protocol = runs[name].result["protocol"]  # the same for every game
    study.tables.append(Table(f"Scores over {protocol}", header, rows))

    study.draw("scores", dqn_figures.curves(runs, "mean_return", "score"))
    study.draw("max-q", dqn_figures.curves(runs, "mean_max_q", "mean max-Q on fixed states"))
    shown = "Breakout" if study.quick else "Pong"
    study.draw("value-trace", dqn_figures.value_trace(runs[shown].folder, _spec(shown)))


def _as_published(study: Study) -> None:
    """As in the paper, ε falls over the first tenth of training."""
    tenth = FAITHFUL_STEPS // 10
    learner = _player(FAITHFUL_GAME, FAITHFUL_STEPS, "dqn-2013")
    name = f"{FAITHFUL_GAME}-2013"
    (run,) = trained(study, {name: learner.but(epsilon_steps=tenth, eval_every=tenth)})[name]
    claim = f"dqn-2013 beats random play at {FAITHFUL_GAME} in {FAITHFUL_STEPS:,} steps"
    study.claims.append(_beats_random(claim, Score.of(run), _by_chance(study, FAITHFUL_GAME)))


def _player(game: str, steps: int, recipe: str = "default") -> Learner:
    return Learner(f"ALE/{game}-v5", steps, range(1), recipe).on(**NO_STICKY_ACTIONS)


def _by_chance(study: Study, name: str) -> Score:
    games = 10 if study.quick else 30
    return Score(*study.step(f"random play at {name}", partial(_random_score, name, games)))


def _random_score(name: str, games: int) -> Score:
    rng, scores = generator(0, Stream.EXPLORATION), []
    with Task(_spec(name)) as task:
        assert task.choices
        choices = task.choices.count
        for index in range(games):
            start = Start(episode_seed(0, Stream.FINAL_EPISODES, index))
            moves = play(task, lambda _: np.array(rng.integers(choices)), start)
            scores.append(sum(step.reward for _, step in moves))
    return Score(float(np.mean(scores)), *student_interval(np.array(scores)))


def _with_and_without_replay(study: Study) -> None:
    """Without replay, each update sees only the latest batch's worth of steps."""
    shared: dict[str, Any] = {"batch_size": 32, "round_steps": 16, "hidden": (64, 64)}
    shared |= {"eval_every": 1000, "eval_episodes": 3, "playoff_episodes": 1, "final_episodes": 2}
    learner = Learner(SMALL_TASK, SMALL_STEPS, range(3 if study.quick else 8), settings=shared)
    runs = trained(study, {"with replay": learner, "without replay": learner.but(capacity=32)})
    with_it, without = (comparing.while_learning(each, "mean_return") for each in runs.values())
    name = f"Replay raises the mean return while learning {SMALL_TASK}"
    study.claims.append(advantage(name, "it smooths learning", with_it - without))
    study.draw("replay", comparing.compared(runs, "mean_return", SMALL_TASK))


def _beats_random(name: str, ours: Score, by_chance: Score) -> Claim:
    """Judged by the intervals over games, for the one seed that was trained."""
    holds = exceeds((ours.low, ours.high), (by_chance.low, by_chance.high))
    return Claim(name, "on every game", f"{ours} against {by_chance}", holds)


def _spec(name: str) -> TaskSpec:
    return TaskSpec(f"ALE/{name}-v5", NO_STICKY_ACTIONS)
