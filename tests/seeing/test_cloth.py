import numpy as np
import pytest

from secondhand.demos.rollout import play, scripted_actor, scripted_episode
from secondhand.episodes.episode import Start
from secondhand.tasks.cloth import rules
from secondhand.tasks.cloth.task import ClothDiagonal
from secondhand.tasks.spec import TaskSpec
from secondhand.tasks.task import Task

NAMES = ["Diagonal", "Tape", "Hang"]
SIDE = 0.28
ALONG = np.linspace(0, SIDE, 9)
FLAT = np.stack([*np.meshgrid(ALONG, ALONG, indexing="ij"), np.zeros((9, 9))], axis=-1)
BAR = np.array([0.14, 0.0, 0.25])


def blind(name, **spec):
    return Task(TaskSpec(f"secondhand/Cloth{name}-v0", {"camera": None}, **spec))


def with_columns(**columns):
    return np.stack([columns.get(name, FLAT[..., axis]) for axis, name in enumerate("xyz")], -1)


def folded_to(row):
    return with_columns(x=np.maximum(FLAT[..., 0], ALONG[row] - FLAT[..., 0]))


def draped(overhang=0.14):
    past = FLAT[..., 1] - (SIDE - overhang)
    return with_columns(y=0.02 * np.sign(past), z=BAR[2] - abs(past))


def test_a_diagonal_fold_counts_either_way_and_within_four_centimetres():
    fold = np.where((FLAT[..., 0] > FLAT[..., 1])[..., None], FLAT.swapaxes(0, 1), FLAT)
    assert rules.is_folded_diagonally(fold, SIDE) and rules.is_folded_diagonally(fold[::-1], SIDE)
    for gap, counts in ((0.039, True), (0.041, False)):
        short = fold.copy()
        short[-1, 0, 0] += gap
        assert rules.is_folded_diagonally(short, SIDE) == counts


def test_corners_that_meet_around_a_crumpled_middle_are_no_fold():
    pinched = FLAT.copy()
    pinched[0, -1] = pinched[-1, 0] = FLAT[0, -1]
    assert not rules.is_folded_diagonally(pinched, SIDE)


def test_a_fold_must_reach_its_own_tape_and_not_be_dragged_or_pleated_there():
    assert [rules.is_folded_to_tape(folded_to(r), SIDE, 5, FLAT) for r in (5, 7)] == [True, False]
    dragged = FLAT + np.array([ALONG[7], 0, 0])
    pleated = with_columns(x=np.maximum(FLAT[..., 0], ALONG[7]))
    pleated[1:7, :, 0] -= np.linspace(0.15, 0, 6)[:, None]
    assert not any(rules.is_folded_to_tape(one, SIDE, 7, FLAT) for one in (dragged, pleated, FLAT))


def test_a_towel_hangs_only_on_both_sides_of_the_bar_and_clear_of_the_table():
    assert rules.is_hung(draped(), SIDE, BAR)
    assert not rules.is_hung(draped(0.03), SIDE, BAR)
    assert not rules.is_hung(draped(0.06), SIDE, BAR)
    assert not rules.is_hung(draped() * [0.3, 1, 1], SIDE, BAR)  # gathered into a rope


@pytest.mark.parametrize("radius", [0.01, 0.03, 0.06])
def test_no_rule_is_met_by_a_heap_wherever_it_lies(radius):
    rng = np.random.default_rng(0)
    for middle in (FLAT[4, 4], FLAT[5, 4], FLAT[8, 4], BAR, BAR + np.array([0, 0, radius])):
        heap = middle + rng.uniform(-radius, radius, FLAT.shape)
        assert not rules.is_folded_diagonally(heap, SIDE)
        assert not any(rules.is_folded_to_tape(heap, SIDE, row, FLAT) for row in (5, 7, 8))
        assert not rules.is_hung(heap, SIDE, BAR)


@pytest.mark.parametrize("name", NAMES)
def test_the_script_succeeds_and_random_actions_do_not(name):
    rng = np.random.default_rng(0)
    with blind(name, randomise="all") as task:
        episodes = [scripted_episode(task, Start(seed)) for seed in range(6)]
        assert sum(episode.terminated for episode in episodes) >= 5
        assert all(episode.rewards.sum() == episode.terminated for episode in episodes)
        for seed in range(2):
            moves = play(task, lambda _: task.random_action(rng), Start(seed))
            assert not any(step.success for _, step in moves)


def test_starts_fill_their_stated_range():
    cloth, middles, turns = ClothDiagonal(), [], []
    for seed in range(200):
        cloth.reset(seed=seed)
        edge = cloth.towel[-1, 0] - cloth.towel[0, 0]
        assert np.linalg.norm(edge) == pytest.approx(SIDE)
        middles.append(cloth.towel[4, 4, :2])
        turns.append(np.degrees(np.arctan2(edge[1], edge[0])))
    assert 0.048 < np.abs(middles).max() <= 0.05 and 19 < np.abs(turns).max() <= 20


def test_the_gripper_can_miss_and_drop():
    cloth = ClothDiagonal()
    cloth.reset(seed=0)

    def act(up, grip, steps=1):
        for _ in range(steps):
            cloth.step(np.array([0, 0, up, grip]))
        return cloth.towel[..., 2].max()

    cloth.gripper[:2] = cloth.towel[4, 4, :2]
    act(-1, -1, 5)  # closed on the way down
    assert act(1, -1, 3) < 0.01
    act(-1, 1, 5)
    act(0, -1)
    assert act(1, -1, 10) > 0.35
    assert act(0, 1, 15) < 0.15


def test_one_layer_rests_on_the_other():
    with blind("Diagonal") as task:
        *_, (_, last) = play(task, scripted_actor(task, Start(0)), Start(0))
        heights = task.env.unwrapped.towel[..., 2]
    assert last.success and heights[1, -2] - heights[-2, 1] > 0.003


def test_a_cloth_task_comes_with_its_camera():
    with Task(TaskSpec("secondhand:secondhand/ClothTape-v0")) as task:
        assert task.actor_layout.shapes == {"image": (64, 64, 3), "joints": (4,)}
        red, green, blue = task.reset(0).observation["image"].transpose(2, 0, 1).astype(int)
    assert 0.15 < np.mean(blue > red + 50) < 0.4 and (red > green + 100).any()
