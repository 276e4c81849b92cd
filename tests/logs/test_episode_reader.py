import polars as pl
import pytest

from secondhand.errors import InputError
from secondhand.logs.sequential.from_log import from_log
from secondhand.logs.sequential.log import read_episode_log


def walks():
    """One episode that ends, and one that is cut off."""
    return pl.DataFrame(
        {
            "episode": ["a", "a", "a", "b", "b"],
            "step": [0, 1, 2, 0, 1],
            "room": ["hall", "den", "hall", "hall", "den"],
            "action": ["go", "back", "out", "go", "go"],
            "propensity": [0.5, 0.25, 0.125, 0.5, 0.75],
            "reward": [1.0, 0.0, 2.0, 3.0, 4.0],
            "terminated": [False, False, True, False, False],
        }
    )


def told(frame, **columns):
    log = read_episode_log(frame, **columns)
    read = from_log(log, {}, key=(), by=())
    timeline, rooms = read.timeline, log.states["room"].gather(log.state_numbers).to_list()

    def episode(first, last, terminated):
        steps, after = slice(first, last + 1), timeline.following[last]
        return (
            rooms[steps] + ([] if after < 0 else [rooms[after]]),
            [log.actions.labels[place] for place in read.action[steps]],
            read.rewards["reward"][steps].tolist(),
            read.propensity[steps].tolist(),
            terminated,
        )

    return sorted(map(episode, timeline.first, timeline.last, timeline.terminated))


ENDED = (["hall", "den", "hall"], ["go", "back", "out"], [1, 0, 2], [0.5, 0.25, 0.125], True)
CUT = (["hall", "den"], ["go", "go"], [3, 4], [0.5, 0.75], False)
DONE = [False, False, True, False, True]


@pytest.mark.parametrize(
    ("change", "columns"),
    [
        (lambda log: log, {}),
        (lambda log: log.reverse(), {}),
        (lambda log: log.sort("step"), {}),
        (lambda log: log.drop("step"), {}),
        (lambda log: log.with_columns(pl.col("step") + 1), {}),
        (lambda log: log.with_columns(step=pl.format("2024-01-1{}", "step")).reverse(), {}),
        (lambda log: log.rename({"episode": "Episode ID", "step": "T"}), {}),
        (
            lambda log: log.rename({"episode": "visit", "step": "n"}),
            {"episode": "visit", "step": "n"},
        ),
        (lambda log: log.rename({"terminated": "left"}), {"terminated": "left"}),
        (lambda log: log.with_columns(terminated=pl.Series(["no", None, "YES", "No", ""])), {}),
        (lambda log: log.with_columns(terminated=pl.col("episode") == "a"), {}),
        (lambda log: log.with_columns(user_id="episode", episode=0), {}),
        (lambda log: log.drop("terminated").with_columns(truncated=pl.col("reward") == 4), {}),
        (
            lambda log: log.drop("terminated").with_columns(
                done=pl.Series(DONE), truncated=pl.col("reward") == 4
            ),
            {},
        ),
    ],
)
def test_episodes_are_the_same_however_the_log_is_written(change, columns):
    assert told(change(walks()), **columns) == [CUT, ENDED]


def test_the_state_after_a_cut_comes_from_a_next_column_or_a_closing_row():
    closed = (["hall", "den", "attic"], *CUT[1:])
    following = pl.Series(["den", "hall", "street", "den", "attic"])
    assert told(walks().with_columns(next_room=following)) == [closed, ENDED]

    closing = pl.DataFrame({"episode": ["a", "b"], "step": [3, 2], "room": ["street", "attic"]})
    log = pl.concat([walks(), closing], how="diagonal").sort("episode", "step")
    assert told(log) == [closed, ENDED]
    assert told(log.with_columns(pl.col("reward").shift().over("episode"))) == [closed, ENDED]


def test_what_was_only_known_later_is_not_part_of_the_state():
    later = {"episode_return": 3, "next_room": pl.lit("den"), "success": True}
    log = read_episode_log(walks().with_columns(state_id=7, queue_length=1, **later))
    assert log.context.used == ["room", "state_id", "queue_length"]


@pytest.mark.parametrize(
    ("column", "values", "message"),
    [
        ("propensity", [0.5, 0.5, 0.5, 0.5, 0.0], r"Row 5 \(episode b, step 1\), column 'prop"),
        ("reward", [1, None, 1, 1, 1], r"Row 2 \(episode a, step 1\), column 'reward'"),
        ("action", ["go", None, "go", "go", "go"], r"step 1\), column 'action'.* is missing"),
        ("step", [0, 1, 1, 0, 1], r"Row 3 \(episode a, step 1\): this episode already has"),
        ("step", [0, 1, 3, 0, 1], r"episode a, step 3\): the step before it is missing"),
        ("terminated", [0, 1, 0, 0, 0], r"episode a, step 1\): the episode ends here"),
        ("terminated", [0, 0, 2, 0, 0], r"step 2\): 'terminated' must be true or false"),
        ("episode", ["a", "a", None, "b", "b"], "Row 3, column 'episode'"),
    ],
)
def test_a_bad_cell_is_refused_by_episode_and_step(column, values, message):
    with pytest.raises(InputError, match=message):
        told(walks().with_columns(pl.Series(column, values)))


def test_endings_are_never_guessed():
    with pytest.raises(InputError, match="--terminated all"):
        told(walks().drop("terminated"))
    assert told(walks().drop("terminated"), terminated="all") == [(*CUT[:-1], True), ENDED]
    with pytest.raises(InputError, match="--terminated does not apply"):
        told(walks(), terminated="all")
