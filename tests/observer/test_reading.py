import numpy as np
import polars as pl
import pytest

import secondhand
from secondhand import Episode, InputError
from secondhand.observer.coding import Coding
from secondhand.observer.columns import Columns
from secondhand.observer.sources import read_log


@pytest.mark.parametrize("name", ["agent_id", "episode", "step", "observation", "action", "reward"])
def test_a_missing_column_is_refused_by_name(predict, strangers, name):
    with pytest.raises(InputError, match=f"'{name}'"):
        predict(strangers.drop(name))


def with_cell(log, name, row, value):
    return log.with_columns(
        log[name].cast(pl.Series([value]).dtype if value else log[name].dtype).scatter(row, value)
    )


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (
            lambda log: pl.concat([log, log[7]]),
            "rows 8 and 193 both have agent_id p0, episode 1 and step 1",
        ),
        (lambda log: log.drop("observation"), "no column 'observation'"),
        (lambda log: with_cell(log, "agent_id", 191, "Total"), "Row 192 is a total"),
        (lambda log: log.clear(), "no rows"),
        (lambda log: with_cell(log, "step", 4, None), "Row 5, column 'step': the value is missing"),
        (lambda log: with_cell(log, "step", 4, "four"), "Row 5, column 'step': 'four'"),
        (lambda log: with_cell(log, "reward", 4, "lots"), "Row 5, column 'reward'"),
        (
            lambda log: log.with_columns(pl.col("action").replace("bus", "Walk").alias("action")),
            "both 'Walk' and 'walk'",
        ),
        (lambda log: log.with_columns(action=pl.int_range(pl.len()) / 7), "continuous"),
        (lambda log: log.with_columns(action=pl.lit("walk")), "fewer than two actions"),
        (
            lambda log: log.with_columns(
                episode=pl.format("{}/{}/2027", 28 - pl.col("episode"), pl.col("episode") + 1)
            ),
            "Write dates as 2027-01-31",
        ),
    ],
)
def test_fit_names_the_fault_and_writes_nothing(command, strangers, tmp_path, spoil, message):
    spoil(strangers).write_csv(tmp_path / "log.csv")
    assert (
        message in command("observe", "fit", tmp_path / "log.csv", "--out", tmp_path / "m").refusal
    )
    assert not (tmp_path / "m").exists()


@pytest.mark.parametrize("name", ["agent_id", "episode", "step", "reward"])
def test_lists_in_a_column_of_single_values_are_refused(strangers, name):
    with pytest.raises(InputError, match=f"Column '{name}' holds List"):
        read_log(strangers.with_columns(pl.concat_list(name, name)), Columns())


def test_an_action_that_the_observer_never_met_is_refused(predict, strangers):
    with pytest.raises(InputError, match="Row 3: the action 'swim' is unknown"):
        predict(with_cell(strangers, "action", 2, "swim"))


def test_a_log_as_a_spreadsheet_saves_it_gives_the_same(predict, strangers, tmp_path):
    typed = strangers.with_columns(
        pl.col("observation", "action").str.to_uppercase(),
        episode=pl.format("day {}", pl.col("episode") + 8),
        step=pl.col("step") * 2.0,
    )
    typed.columns = ["Agent ID", "Episode", "Step", "Observation", "Action", "Reward"]
    text = typed.reverse().write_csv(separator=";", line_terminator="\r\n")
    (tmp_path / "log.csv").write_text(f"Commutes\n\n{text}")
    assert (predict(tmp_path / "log.csv")[::-1] == predict(strangers)).all()


def test_names_with_no_order_need_a_column_of_times(predict, strangers):
    names = dict(enumerate(["practice", "easy", "hard", "final"]))
    named = strangers.with_columns(pl.col("episode").replace_strict(names), at="episode")
    with pytest.raises(InputError, match="--time"):
        predict(named)
    assert (predict(named, time="at") == predict(strangers)).all()


def test_what_follows_the_action_is_not_taken_for_a_feature(strangers):
    log = strangers.rename({"observation": "sky"}).with_columns(
        warmth=pl.int_range(pl.len()) / 3, next_sky="action", done=False, action_name="action"
    )
    read = read_log(log, Columns())
    assert Coding.fit(read).features == {"sky": "category", "warmth": "number"}
    assert "'next_sky', 'done', 'action_name'" in read.notes[0]
    with pytest.raises(InputError, match="cannot be a feature"):
        read_log(log, Columns(), features=["sky", "reward"])


def test_recordings_are_one_agent_each_unless_they_say_otherwise(tmp_path):
    steps = {"observations": np.arange(24.0).reshape(12, 2), "actions": np.arange(12) % 3}
    steps["episode"] = np.arange(12) // 3
    for name in ("ann", "bob"):
        np.savez(tmp_path / f"{name}.npz", **steps)
    np.savez(tmp_path / "both.npz", **steps, agent_id=np.arange(12) // 6)
    apart = read_log([tmp_path / "ann.npz", tmp_path / "bob.npz"], Columns())
    assert apart.agent.tolist() == [0] * 12 + [1] * 12 and apart.new_episode.sum() == 8
    assert apart.actions == ["0", "1", "2"] and Coding.fit(apart).features == {
        "observation": "vector"
    }
    assert read_log(tmp_path / "both.npz", Columns()).agent.tolist() == [0] * 6 + [1] * 6


def test_vectors_are_learned_from_a_lone_recording():
    seen = np.random.default_rng(0).normal(1000, 0.001, (30, 20, 3))
    episodes = [Episode(one, 1 * (one[:, 0] > one[:, 1])) for one in seen]
    result = secondhand.observe_fit(
        episodes, set={"steps": 60, "hidden": 16, "memory": 2, "rate": 0.02}
    )
    assert result.log_loss < 0.25 and result.baselines["per_person"] > 0.65
    assert "one agent" in result.notes[-1]
    assert result.observer.watch().predict([1000.002, 1000, 1000])["1"] > 0.9


@pytest.mark.parametrize("form", ["planes last", "planes first", "tile codes"])
def test_a_grid_and_its_agent_are_recognised(form):
    tiles = np.zeros((40, 5, 6), int)
    tiles[:, 0], tiles[:, 4, 5] = 1, 3
    tiles[np.arange(40), 2, np.arange(40) % 6] = 2
    planes = tiles[..., None] == np.arange(4)
    seen = {
        "planes last": planes,
        "planes first": planes[:, :, :5].transpose(0, 3, 1, 2),
        "tile codes": tiles,
    }
    read = read_log([Episode(seen[form], np.arange(40) % 2)], Columns())
    if form == "planes first":  # square, with the agent always inside
        read.observations["observation"][5::6, 2, 2, 0] = True
    coding = Coding.fit(read)
    grid = coding.planes.grid
    assert (grid.height, grid.planes, grid.agent_plane) == (5, 4, 2)
    assert grid.position(coding.rows(read)[0].planes)[3] == 2 * grid.width + 3
