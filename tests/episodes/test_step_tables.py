import numpy as np
import pandas as pd
import polars as pl
import pytest

from secondhand.episodes.read import read_episodes


@pytest.fixture
def frame(truth):
    """A row per step, and a closing row with each episode's last observation."""
    rows = []
    for number, episode in enumerate(truth):
        for step, seen in enumerate(episode.observations["observation"]):
            row = {"episode": number, "step": step} | {f"obs_{i}": x for i, x in enumerate(seen)}
            if step < len(episode):
                row |= {f"action_{i}": x for i, x in enumerate(episode.actions[step])}
                last = step == len(episode) - 1
                row["reward"] = episode.rewards[step]
                row["terminated"] = last and episode.terminated
                row["truncated"] = last and not episode.terminated
            rows.append(row)
    return pl.DataFrame(rows)


def as_lists(frame):
    actions = pl.when(pl.col("action_0").is_not_null()).then(pl.concat_list("^action_.*$"))
    lists = frame.with_columns(observation=pl.concat_list("^obs_.*$"), action=actions)
    return lists.drop("^obs_.*$", "^action_.*$")


def shuffled(frame):
    return frame.sample(fraction=1, shuffle=True, seed=0)


HABITS = {
    "clean": lambda f: f,
    "alphabetical columns": lambda f: f.select(sorted(f.columns)),
    "capitals": lambda f: f.rename(str.upper),
    "brackets": lambda f: f.rename({f"obs_{i}": f"Observation[{i}]" for i in range(11)}),
    "states": lambda f: f.rename(lambda name: name.replace("obs_", "state")),
    "shuffled": shuffled,
    "shuffled with a clock": lambda f: shuffled(f.with_columns(time=f["step"] / 20).drop("step")),
    "named episodes": lambda f: shuffled(f.with_columns(episode=pl.format("run {}", "episode"))),
    "only steps": lambda f: f.drop("episode"),
    "only terminations": lambda f: f.drop("episode", "step", "truncated"),
    "only flags": lambda f: f.drop("episode", "step"),
    "running step count": lambda f: shuffled(f.drop("episode", "step").with_row_index("step")),
    "done beside truncated": lambda f: f.with_columns(done=f["terminated"] | f["truncated"]).drop(
        "terminated"
    ),
    "done for terminated": lambda f: f.rename({"terminated": "done"}),
    "yes and no": lambda f: f.with_columns(
        pl.col("terminated").replace_strict({True: "Yes", False: "no"})
    ),
    "outcomes on arrival": lambda f: f.with_columns(
        pl.col("reward", "terminated", "truncated").shift().over("episode")
    ),
    "zero reward on closing rows": lambda f: f.with_columns(pl.col("reward").fill_null(0)),
    "zero reward on opening rows": lambda f: f.with_columns(
        pl.col("reward").shift().over("episode").fill_null(0)
    ),
}


@pytest.mark.parametrize("habit", HABITS)
def test_a_csv_gives_the_same_episodes_however_it_is_laid_out(frame, matches, tmp_path, habit):
    HABITS[habit](frame).write_csv(tmp_path / "steps.txt")
    matches(read_episodes(tmp_path / "steps.txt"))


def test_list_columns_in_parquet_in_frames_and_written_out_in_a_csv(frame, matches, tmp_path):
    lists = as_lists(frame)
    lists.write_parquet(tmp_path / "steps")
    lists.to_pandas().to_csv(tmp_path / "arrays.csv")
    pd.DataFrame(lists.to_dicts()).to_csv(tmp_path / "lists.csv")

    for source in (lists, lists.lazy(), lists.to_pandas(), *tmp_path.iterdir()):
        matches(read_episodes(source))


def test_without_closing_rows_no_observation_is_invented(frame, matches):
    matches(read_episodes(frame.drop_nulls()), last_observation=False)


def test_next_observation_columns_give_the_last_observation(frame, matches):
    following = pl.col("^obs_.*$").shift(-1).name.prefix("next_")
    matches(read_episodes(shuffled(frame.with_columns(following).drop_nulls())))


def test_a_folder_with_a_csv_to_each_episode(frame, matches, tmp_path):
    for (number,), rows in frame.group_by("episode"):
        rows.drop("episode", "step").write_csv(tmp_path / f"demo {number}.csv")
    matches(read_episodes(tmp_path))


def test_named_columns_keep_the_first_files_order(tmp_path):
    (tmp_path / "1.csv").write_text("obs,action_x,action_y,action_logp\n0.5,1,2,0.1\n")
    (tmp_path / "2.csv").write_text("obs,action_y,action_x\n0.5,2,1\n")
    recording = read_episodes(tmp_path)

    assert [episode.actions.tolist() for episode in recording.episodes] == [[[1, 2]]] * 2
    assert "Left out: 'action_logp'." in recording.notes


def test_the_chance_of_each_action_is_kept_and_a_whole_distribution_is_not():
    steps = {"episode": [0, 1, 0], "step": [1, 0, 0], "obs": [1, 2, 3], "action": [0, 1, 1]}
    recording = read_episodes(pl.DataFrame({**steps, "action_prob": [0.1, 0.2, 0.3]}))
    assert [one.probabilities.tolist() for one in recording.episodes] == [[0.3, 0.1], [0.2]]
    assert read_episodes(recording.episodes).episodes[0].probabilities.tolist() == [0.3, 0.1]

    recording = read_episodes(pl.DataFrame({**steps, "action_probs": [[0.5, 0.5]] * 3}))
    assert recording.episodes[0].probabilities is None
    assert "Left out: 'action_probs', which is not one number a step." in recording.notes


def test_a_missing_number_is_left_as_nan_where_it_was(frame):
    frame[5, "action_1"] = None
    actions = read_episodes(frame).episodes[1].actions

    assert np.argwhere(np.isnan(actions)).tolist() == [[1, 1]]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda f: pl.concat([f, f[5]]), "episode 1 has step 1 twice"),
        (lambda f: pl.concat([f[:6], f[7:]]), "episode 1 goes from step 1 to step 3"),
        (lambda f: shuffled(f.drop("episode")), "out of order"),
        (lambda f: f.with_columns(obs_3=pl.lit("n.a.")), "'obs_3' must hold numbers, but row 0"),
        (lambda f: f.with_columns(terminated=2), "'terminated' must be true or false"),
        (
            lambda f: f.with_columns(pl.col("episode").replace(1, None)),
            "'episode' is empty in row 4",
        ),
        (lambda f: f.with_columns(action_grip=1.0), "--demo-map action=action,action_grip"),
        (lambda f: f.drop("^action_.*$"), "found no actions among 'episode', 'step', 'obs'"),
        (lambda f: f.with_columns(reward=pl.lit("(0.5)")), "holds '(0.5)'"),
        (lambda f: f.clear(), "no actions"),
        (
            lambda f: as_lists(f).with_columns(pl.col("observation").list.head(pl.col("step") + 1)),
            "2 entries, not 1",
        ),
    ],
)
def test_a_spoilt_table_is_refused_with_the_cause(frame, refusal, spoil, message):
    assert message in refusal(spoil(frame))


def test_rows_can_be_taken_as_they_stand(frame):
    episodes = read_episodes(pl.concat([frame[:6], frame[7:]]), ["step="]).episodes
    assert len(episodes[1]) == 4


def test_pixels_in_a_table_become_an_observation_key():
    pixels = np.arange(2 * 4 * 4 * 3, dtype=np.uint8).reshape(2, 4, 4, 3)
    table = pl.DataFrame({"obs": [0.0, 1.0], "action": [0.5, 0.5], "wrist": pixels})

    assert (read_episodes(table).episodes[0].observations["wrist"] == pixels).all()
