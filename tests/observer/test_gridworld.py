from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from secondhand import InputError
from secondhand.papers.tomnet import networks, swaps, trained, watching
from secondhand.tasks.gridworld import minds, populations, world
from secondhand.tasks.gridworld.populations import BLIND, STATEFUL, STATELESS, explorers
from secondhand.tasks.gridworld.task import sight
from secondhand.tasks.gridworld.world import AGENT, CELLS, GONE, MOVES, PLACES, SUBGOAL, SWAP

TASK = "secondhand:secondhand/Gridworld-v0"


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.mark.parametrize("view", [None, 1, 5])
def test_it_is_a_gymnasium_task(view):
    check_env(gymnasium.make(TASK, view=view, render_mode="rgb_array").unwrapped)


@pytest.mark.parametrize(("name", "value"), [("view", 4), ("last_action", False)])
def test_an_argument_that_cannot_be_honoured_is_refused(name, value):
    with pytest.raises(InputError, match=name):
        gymnasium.make(TASK, **{name: value})


def test_the_task_pays_a_stateful_agent_for_the_subgoal_and_its_favourite():
    task, memory, won = gymnasium.make(TASK, favourite=2).unwrapped, np.empty(CELLS, np.int8), 0
    for seed in range(20):
        task.reset(seed=seed)
        minds.forget(memory)
        rewards, over = [], False
        while not over:
            minds.look(task.world, 9, memory)
            wanted = 2 if task.world[SUBGOAL] == GONE else 4
            action = minds.stateful(memory, task.world[AGENT], wanted).argmax()
            _, reward, ended, cut, info = task.step(action)
            rewards.append(reward)
            over = ended or cut
        won += info["is_success"]
        assert sum(rewards) == pytest.approx(1 + info["is_success"] - 0.01 * len(rewards))
    assert won >= 19


def test_things_stand_apart_on_free_cells_and_swaps_are_real(random):
    worlds = world.draw_worlds(random, 300, 6, True, swap_rate=0.5)
    assert world.planes(worlds).sum(axis=1).max() == 1
    assert (np.sort(worlds[:, SWAP:]) == np.arange(4)).all()
    assert (worlds[:, SWAP:] != np.arange(4)).any(axis=1).mean() == pytest.approx(0.5, abs=0.08)


@pytest.mark.parametrize("cost", [0.01, 0.5])
def test_planners_act_as_value_iteration_does(random, cost):
    for maze in world.draw_worlds(random, 20, 4, False):
        rewards, values = random.dirichlet([1] * 4), np.full(CELLS, -100.0)
        free = np.flatnonzero(~world.obstacles(maze))
        values[maze[PLACES:SUBGOAL]] = rewards
        for _ in range(60):
            values[free] = values[free[:, None] + MOVES[:4]].max(axis=1) - cost
        ahead = values[maze[AGENT] + MOVES[:4]]
        best = np.isclose(ahead, ahead.max(), rtol=0, atol=1e-9)
        assert minds.planner(maze, rewards, cost)[:4] == pytest.approx(best / best.sum())


def test_blind_agents_turn_only_after_a_bump(random):
    watched = watching.watch(explorers(30, [BLIND], [1]), 1, watching.WITH_SUBGOAL, random)
    turned, stood = (
        np.diff(watched.plays.actions) != 0,
        np.diff(watched.plays.worlds[:, AGENT]) == 0,
    )
    assert turned.any() and (turned == stood)[~watched.is_first[1:]].all()


def test_stateless_agents_circle_an_empty_room_by_their_hand():
    room = world.from_picture("#" * 11 + "#....A....#" + "#.........#" * 8 + "#" * 11)
    plays = populations.play(
        explorers(8, [STATELESS], [5])[::4], np.array([room] * 2), np.zeros((2, 20))
    )
    names = [[world.ACTIONS[a] for a in dict.fromkeys(own)] for own in plays.actions.reshape(2, -1)]
    assert names == [["left", "down", "right"], ["right", "down", "left"]]


@pytest.mark.parametrize(("view", "published"), [(3, 0.45), (5, 0.37), (9, 0.27)])
def test_stateful_agents_react_only_to_swaps_in_view(random, view, published):
    pairs = swaps.in_random_mazes(explorers(800, [STATEFUL], [view]), random)
    change, is_seen = swaps.jensen_shannon(*pairs.last("policies")), pairs.distances() <= view // 2
    assert change[is_seen].mean() == pytest.approx(published, abs=0.06)
    assert (~is_seen).any() and (change[~is_seen] == 0).all()
    still, swapped = (one.plays.actions[one.steps[~pairs.wanted]] for one in pairs)
    assert (still == swapped).all()  # the same history


@pytest.mark.parametrize(("distance", "turns_back"), [(2, 0), (3, 1)])
def test_sally_looks_where_she_last_saw_it(random, distance, turns_back):
    pairs = swaps.in_the_corridor(explorers(1, [STATEFUL], [5]), distance, random)
    (before, after), policies = pairs.last("worlds"), pairs.last("policies")
    assert [one[0, swaps.BACK] for one in policies] == [1, turns_back]
    believed = minds.beliefs(pairs.last("memories")[1], after)[0]
    assert before[0, PLACES] != after[0, PLACES] and believed[0, before[0, PLACES]] == turns_back
    assert believed[4, -1] == 1  # the subgoal is eaten


@pytest.mark.parametrize("species", trained.SPECIES, ids=lambda one: one.name)
def test_trained_agents_are_shown_in_bulk_what_the_task_shows_them(species, monkeypatch):
    shown, last_action = [], species.knows_last_action
    task = gymnasium.make(TASK, view=species.view, swap_rate=1, last_action=last_action).unwrapped

    def chances(policy, windows, view):
        shown.append(windows[0].copy())
        return np.eye(5)[[len(shown) // 4 % 4]]

    monkeypatch.setattr(networks, "chances", chances)
    players, seen = networks.Networks([species], [None]), [task.reset(seed=1)[0]]
    plays = players.play(players.agents(False)[:1], task.world[None], np.full((1, 30), 0.5))
    seen += [task.step(action)[0] for action in plays.actions[:-1]]
    ages = np.arange(len(seen))[:, None] + np.arange(1 - species.history, 1)
    assert len(seen) > 10 and (np.array(shown) == np.array(seen)[ages.clip(min=0)]).all()
    assert np.array(seen)[:, -7:-1].any() == last_action


def test_a_trained_agent_acts_alike_in_a_maze_that_is_turned(random):
    maze, weights = world.draw_worlds(random, 1, 6, True)[0], random.normal(0, 0.03, (82, 5))
    cells, turned = np.rot90(np.arange(CELLS).reshape(11, 11)).ravel(), maze.copy()
    turned[:CELLS], turned[PLACES:SWAP] = maze[cells], np.argsort(cells)[maze[PLACES:SWAP]]
    becomes = [world.ACTIONS.index(one) for one in ("left", "right", "down", "up", "stay")]
    windows = np.array([[sight(maze, 0, 5, 0, False)], [sight(turned, 0, 5, becomes[0], False)]])
    first, second = networks.chances(SimpleNamespace(values=lambda x: x @ weights), windows, 5)
    assert second[becomes] == pytest.approx(first) and second != pytest.approx(first)


def test_boredom_is_charged_for_old_cells_and_the_forfeit_for_a_wrong_ending():
    task = gymnasium.make(TASK, boredom=0.25, forfeit=2).unwrapped
    task.reset(seed=0)
    task.world = world.from_picture(
        "#" * 11 + "#A.1.0.2.3#" + "#.........#" * 7 + "#S........#" + "#" * 11
    )
    task._aim()
    moves = ("right", "left", "up", "right", "right")
    rewards = [task.step(world.ACTIONS.index(move))[1] for move in moves]
    assert rewards == pytest.approx([-0.01, -0.26, -0.3, -0.26, -2.01])
