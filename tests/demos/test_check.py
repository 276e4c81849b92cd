"""Faults that users have met in their demonstrations: each is named, then mended or refused."""

from dataclasses import replace
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from toy_tasks import QUICK, demonstrate, needle_expert, point_expert, reach_expert

import secondhand
from secondhand import Episode, InputError
from secondhand.demos import gather
from secondhand.episodes.episode import Start
from secondhand.tasks.spec import TaskSpec
from secondhand.tasks.task import Task

POINT, REACH = "toy_tasks:Point-v0", "toy_tasks:Reach-v0"
REAL = Path(__file__).parents[3] / "shared/data/demos"
needs_real_files = pytest.mark.skipif(not REAL.exists(), reason="the public recordings are absent")


@pytest.fixture
def demos():
    return demonstrate(gymnasium.make("Point-v0"), point_expert, 10, noise=0.3)


def with_starts(episodes):
    return [replace(episode, start=Start(1000 + index)) for index, episode in enumerate(episodes)]


def problems(episodes, task=POINT, **arguments):
    return {
        one.kind: one for one in secondhand.check_demos(episodes, task=task, **arguments).problems
    }


def place(problem):
    return problem.episode, problem.step, problem.dimension


def for_training(source, task=POINT, trust=False, **spec):
    with Task(TaskSpec(task, **spec)) as built:
        return gather.accepted(gather.recordings(source, None, built, 0), built, True, trust)


def all_rewards(episodes):
    return np.sort(np.concatenate([episode.rewards for episode in episodes]))


def test_good_demonstrations_have_no_problems_and_are_counted(demos):
    for episodes in (demos, with_starts(demos)):
        checked = secondhand.check_demos(episodes, task=POINT)
        assert (checked.episodes, checked.steps, checked.problems) == (10, 200, [])
        assert checked.successful == sum(episode.success[-1] for episode in demos)


def test_the_wrong_shape_names_the_episode_and_dimension(demos, tmp_path):
    wide = [replace(episode, actions=np.zeros((20, 3))) for episode in demos]
    with pytest.raises(InputError, match="Episode 0, action: has 3 dimensions, but Point-v0 has 2"):
        secondhand.train(POINT, wide, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()
    assert "--demo-map" in problems(demos, REACH)["shape"].message


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e300])
def test_a_value_that_is_no_number_is_located(demos, value):
    demos[3].observations["observation"][7, 1] = value
    assert place(problems(demos, None)["non_finite"]) == (3, 7, 1)
    with pytest.raises(InputError, match="Episode 3, step 7, 'observation' dimension 1"):
        for_training(demos)


def test_actions_past_their_bounds_are_counted_and_never_clipped_silently(demos, caplog):
    demos[2].actions[5, 1], demos[4].actions[0, 0] = -2.5, 1.1
    problem = problems(demos)["bounds"]
    assert (
        place(problem) == (2, 5, 1) and "-2.5" in problem.message and "2 of 200" in problem.message
    )
    for_training(demos)
    assert problem.message in caplog.text


@pytest.mark.parametrize(
    ("part", "factor"), [("actions", 57.3), ("observations", 1000), ("observations", 8)]
)
def test_other_units_are_refused(demos, part, factor):
    def converted(episode):
        values = episode.actions if part == "actions" else episode.observations["observation"] + 0.6
        return replace(episode, **{part: values * factor})

    with pytest.raises(InputError, match="units"):
        for_training([*map(converted, demos)])


def test_a_constant_dimension_is_named(demos):
    for episode in demos:
        episode.observations["observation"][:, 1] = 0.32
    assert problems(demos, None)["constant"].dimension == 1


def test_time_outs_marked_terminal_are_mended_and_true_endings_kept(demos):
    marked = [replace(episode, terminated=True) for episode in demos]
    assert place(problems(marked)["timeouts_marked_terminal"]) == (0, 19, None)
    assert "timeouts_marked_terminal" in problems(marked, None)
    assert not any(episode.terminated for episode in for_training(marked).episodes)
    ended = demonstrate(gymnasium.make("Needle-v0"), needle_expert, 8, noise=0.3)
    assert all(
        episode.terminated for episode in for_training(ended, "toy_tasks:Needle-v0").episodes
    )


def test_episodes_past_the_time_limit_are_kept_whole(demos):
    arguments = {"task_arg": {"max_episode_steps": 5}}
    assert "10 of 10" in problems(demos, **arguments)["too_long"].message
    assert {len(episode) for episode in for_training(with_starts(demos), **arguments).episodes} == {
        20
    }


def test_failed_attempts_are_kept_but_not_as_examples(demos):
    flags = [np.full(20, index < 3) for index in range(10)]
    kept = for_training([replace(e, success=flag) for e, flag in zip(demos, flags, strict=True)])
    assert (len(kept.exemplary), len(kept.others)) == (3, 7)


@pytest.mark.parametrize(
    "change", [lambda r: 10 * r, lambda r: -r, lambda r: r + 1, lambda r: 1.0 * (r > -0.15)]
)
def test_other_rewards_are_rebuilt_or_refused_and_never_used(demos, change):
    wrong = [replace(episode, rewards=change(episode.rewards)) for episode in demos]
    with pytest.raises(InputError, match="another reward function"):
        for_training(wrong)
    by_replay, by_function = (
        for_training(with_starts(wrong)),
        for_training(wrong, reward="toy_tasks:point_reward"),
    )
    for rebuilt in (by_replay, by_function):
        np.testing.assert_allclose(all_rewards(rebuilt.episodes), all_rewards(demos), atol=1e-6)
    assert not problems(with_starts(wrong))["rewards"].fatal
    assert (all_rewards(for_training(wrong, trust=True).episodes) == all_rewards(wrong)).all()


def test_a_sparse_reward_of_another_size_is_refused():
    ended = demonstrate(gymnasium.make("Needle-v0"), needle_expert, 20, noise=0.3)
    with pytest.raises(InputError, match="are 0 and 1, where Needle-v0 gives 0 and 10"):
        for_training([replace(e, rewards=e.rewards / 10) for e in ended], "toy_tasks:Needle-v0")


def test_absent_rewards_are_rebuilt_or_refused(demos):
    bare = [replace(episode, rewards=None) for episode in demos]
    with pytest.raises(InputError, match=r"has no rewards.*--reward"):
        for_training(bare)
    np.testing.assert_allclose(
        all_rewards(for_training(with_starts(bare)).episodes), all_rewards(demos)
    )


def test_the_goal_function_rebuilds_rewards_success_and_endings():
    true = demonstrate(gymnasium.make("Reach-v0"), reach_expert, 6)
    for episode in true:  # the first row carries the goal of the episode before
        episode.observations["desired_goal"][0] += 1
    bare = [Episode(episode.observations, episode.actions) for episode in true]
    assert place(problems(bare, REACH)["goal_changes"]) == (0, 1, 0)
    assert (all_rewards(for_training(bare, REACH).exemplary) == all_rewards(true)).all()
    for episode in for_training(bare, REACH, task_arg={"ends": True}).episodes:
        assert episode.terminated and episode.rewards.tolist() == [-1] * (len(episode) - 1) + [0]


def test_actions_that_do_not_replay_are_located(demos):
    demos[1].actions[4, 1] = -np.sign(demos[1].actions[4, 1])
    assert place(problems(with_starts(demos))["drift"]) == (1, 5, 1)


def test_a_missing_last_observation_costs_one_step_but_never_the_final_reward(demos):
    def short(episode):
        return replace(episode, observations=episode.observations["observation"][:-1])

    assert {len(episode) for episode in for_training([*map(short, demos)]).episodes} == {19}
    ended = demonstrate(gymnasium.make("Needle-v0"), needle_expert, 8, noise=0.3)
    kept = for_training([*map(short, ended)], "toy_tasks:Needle-v0")
    assert [episode.rewards.sum() for episode in kept.episodes] == [10] * 8


def test_a_missing_last_observation_costs_no_probabilities(demos):
    chances = np.linspace(0.1, 1, 20)
    short = [
        replace(one, observations=one.observations["observation"][:-1], probabilities=chances)
        for one in demos
    ]
    np.testing.assert_array_equal(for_training(short).episodes[0].probabilities, chances[:-1])


def test_a_recording_without_one_whole_step_is_refused(demos):
    openings = [
        Episode(one.observations["observation"][:1], one.actions[:1], one.rewards[:1])
        for one in demos
    ]
    assert problems(openings)["rewards"].fatal
    with pytest.raises(InputError, match="No demonstration has a whole step"):
        for_training(openings)


def test_several_sources_are_all_learned_from(demos, tmp_path, caplog):
    caplog.set_level("INFO", "secondhand")
    secondhand.train(POINT, [demos[:6], with_starts(demos)], steps=10, set=QUICK, out=tmp_path)
    assert "16 episodes, 320 steps" in caplog.text


@needs_real_files
def test_the_door_recording_is_rebuilt_by_replay(command, tmp_path):
    door, task = REAL / "minari_door_human", "AdroitHandDoorSparse-v1"
    checked = command(
        "demos", "check", door, "--task", task, "--plot", tmp_path / "a.png", "--json"
    ).json
    counts = [checked[key] for key in ("episodes", "steps", "successful", "ever_successful")]
    assert counts == [25, 6729, 6, 8] and (tmp_path / "a.png").exists()
    assert {"rewards", "too_long", "drift"} <= {problem["kind"] for problem in checked["problems"]}
    assert set(all_rewards(for_training(door, task).episodes)) == {-0.1, 10.0}


@needs_real_files
@pytest.mark.parametrize(
    ("source", "task", "kinds"),
    [
        ("imitation_pendulum/final.npz", "Pendulum-v1", {"timeouts_marked_terminal"}),
        ("flat_h5_pendulum/pendulum_v1.1.0.h5", "Pendulum-v1", set()),
        ("her_npz_fetch/data_fetch_random_50.npz", "FetchPickAndPlace-v4", {"bounds", "too_long"}),
    ],
)
def test_public_recordings_show_their_known_traps_and_are_accepted(source, task, kinds):
    found = problems(REAL / source, task)
    assert set(found) == kinds and not any(problem.fatal for problem in found.values())
