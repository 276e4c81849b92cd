"""Mnih et al. (2013): one learner, with one set of settings, plays seven Atari games from pixels.

Steps are the agent's, of four frames each. The paper's "10 million frames" are taken to be those.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from secondhand.demos.rollout import play
from secondhand.episodes.episode import Start
from secondhand.papers import comparing, dqn_figures
from secondhand.papers.runs import Trained, trained
from secondhand.papers.study import Claim, Study, Table, advantage
from secondhand.seeds import Stream, episode_seed, generator
from secondhand.tasks.spec import TaskSpec
from secondhand.tasks.task import Task
from secondhand.training.evaluation import student_interval


class Game(NamedTuple):
    steps: int
    random: float
    published: float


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
PAPERS_GAME = {"repeat_action_probability": 0}
FAITHFUL_GAME, FAITHFUL_STEPS = "Seaquest", 30_000
SMALL_TASK, SMALL_STEPS = "CartPole-v1", 10_000


def run(study: Study) -> None:
    games = QUICK_GAMES if study.quick else GAMES
    runs = {name: game_run(study, name) for name in games}
    rows = []
    for name, game in games.items():
        result, by_chance = runs[name].result, random_score(study, name)
        ours = result["mean_return"], *result["return_interval"]
        rows.append([name, f"{game.steps:,}", _shown(ours), _shown(by_chance)])
        rows[-1] += [f"{game.random:g}", f"{game.published:g}"]
        study.claims.append(_beats_random(f"default beats random play at {name}", ours, by_chance))
        # On a fraction of the paper's steps, a lower score says nothing against it.
        reached = ours[0] >= game.published or None
        measured = f"{ours[0]:.4g} after {game.steps:,} steps"
        published = f"{game.published:g} after 10,000,000"
        study.claims.append(Claim(f"The score at {name}", published, measured, reached))
    header = ["game", "steps", "default", "random", "the paper's random", "the paper's DQN"]
    study.tables.append(Table(f"Scores over {result['protocol']}", header, rows))

    study.draw("scores", dqn_figures.curves(runs, "mean_return", "score"))
    study.draw("max-q", dqn_figures.curves(runs, "mean_max_q", "mean max-Q on fixed states"))
    shown = "Breakout" if study.quick else "Pong"
    study.draw("value-trace", dqn_figures.value_trace(runs[shown].folder, _spec(shown)))
    _with_and_without_replay(study)
    if not study.quick:
        result = faithful_run(study).result
        ours = result["mean_return"], *result["return_interval"]
        name = f"dqn-2013 beats random play at {FAITHFUL_GAME} in {FAITHFUL_STEPS:,} steps"
        study.claims.append(_beats_random(name, ours, random_score(study, FAITHFUL_GAME)))


def game_run(study: Study, name: str) -> Trained:
    steps = (QUICK_GAMES if study.quick else GAMES)[name].steps
    changes = QUICK_SCORING if study.quick else {}
    return trained(study, name, _spec(name).task, steps, task_arg=PAPERS_GAME, set=changes)


def faithful_run(study: Study) -> Trained:
    """As in the paper, ε falls over the first tenth of training."""
    tenth = FAITHFUL_STEPS // 10
    return trained(
        study,
        f"{FAITHFUL_GAME}-2013",
        _spec(FAITHFUL_GAME).task,
        FAITHFUL_STEPS,
        recipe="dqn-2013",
        task_arg=PAPERS_GAME,
        set={"epsilon_steps": tenth, "eval_every": tenth},
    )


def random_score(study: Study, name: str) -> list[float]:
    """The mean and its 95% interval."""
    games = 10 if study.quick else 30
    return study.step(f"random play at {name}", partial(_random_score, name, games))


def _random_score(name: str, games: int) -> list[float]:
    rng, scores = generator(0, Stream.EXPLORATION), []
    with Task(_spec(name)) as task:
        assert task.choices
        choices = task.choices.count
        for index in range(games):
            start = Start(episode_seed(0, Stream.FINAL_EPISODES, index))
            moves = play(task, lambda _: np.array(rng.integers(choices)), start)
            scores.append(sum(step.reward for _, step in moves))
    return [float(np.mean(scores)), *student_interval(np.array(scores))]


def _with_and_without_replay(study: Study) -> None:
    """Without replay, each update sees only the latest batch's worth of steps."""
    shared: dict[str, Any] = {"batch_size": 32, "round_steps": 16, "hidden": (64, 64)}
    shared |= {"eval_every": 1000, "eval_episodes": 3, "playoff_episodes": 1, "final_episodes": 2}
    kinds = {"with replay": shared, "without replay": shared | {"capacity": 32}}
    seeds = 3 if study.quick else 8
    runs = {
        kind: comparing.over_seeds(study, kind, seeds, SMALL_TASK, SMALL_STEPS, set=changes)
        for kind, changes in kinds.items()
    }
    with_it, without = (comparing.while_learning(each, "mean_return") for each in runs.values())
    name = f"Replay raises the mean return while learning {SMALL_TASK}"
    study.claims.append(advantage(name, "it smooths learning", [*(with_it - without)]))
    study.draw("replay", comparing.compared(runs, "mean_return", f"{SMALL_TASK}: return"))


def _beats_random(name: str, ours: Any, by_chance: Any) -> Claim:
    """Judged by the intervals over games, for the one seed that was trained."""
    holds = True if ours[1] > by_chance[2] else False if ours[2] < by_chance[1] else None
    return Claim(name, "on every game", f"{_shown(ours)} against {_shown(by_chance)}", holds)


def _shown(score: Any) -> str:
    mean, low, high = (f"{value:,.{0 if abs(score[0]) >= 100 else 1}f}" for value in score)
    return f"{mean} ({low} to {high})"


def _spec(name: str) -> TaskSpec:
    return TaskSpec(f"ALE/{name}-v5", PAPERS_GAME)
