import subprocess
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from people import commuters

import secondhand

HERE = Path(__file__).parent
KNOWING_EVERYTHING = 0.291
STORED_CHANCE = 0.485248  # what the release that wrote observer-v1.safetensors predicted


def test_it_beats_the_counts_on_strangers_but_not_the_truth(fitted):
    result = secondhand.observe_predict(fitted.model, commuters(60, seed=1))
    for found in (fitted, result):
        assert KNOWING_EVERYTHING - 0.03 < found.log_loss < found.baselines["per_person"] - 0.2
    assert fitted.gain.low > 0 and fitted.held_back_agents == 60
    assert fitted.by_episodes_seen[-1].observer < fitted.by_episodes_seen[0].observer
    assert all(
        abs(one.predicted - one.observed) < 0.1 for one in fitted.calibration if one.count > 300
    )


def test_the_baselines_are_the_published_formulas(fitted, strangers):
    pairs = Counter(commuters(60, seed=0).select("observation", "action").rows())
    seen, own, k = (
        Counter(sky for sky, _ in pairs.elements()),
        Counter(),
        fitted.observer.pool.strength,
    )
    pooled, personal = [], []
    for agent, sky, way in strangers.select("agent_id", "observation", "action").rows():
        pooled.append((pairs[sky, way] + 1) / (seen[sky] + 3))
        personal.append((own[agent, sky, way] + k * pooled[-1]) / (own[agent, sky] + k))
        own.update([(agent, sky, way), (agent, sky)])
    result = secondhand.observe_predict(replace(fitted.observer, trust=0), strangers)
    assert result.baselines["pooled"] == pytest.approx(-np.log(pooled).mean())
    assert result.baselines["per_person"] == pytest.approx(-np.log(personal).mean())
    assert result.log_loss == pytest.approx(result.baselines["per_person"])


def test_embeddings_separate_the_two_kinds_of_people(fitted):
    table = secondhand.observe_predict(fitted.observer, commuters(40, seed=1)).embeddings
    points, kind = table.drop("agent_id").to_numpy(), np.arange(40) % 2
    apart = np.linalg.norm(points[:, None] - points, axis=-1) + 1e9 * np.eye(40)
    assert table["agent_id"].to_list() == [f"p{one}" for one in range(40)]
    assert (kind[apart.argmin(axis=1)] == kind).mean() >= 0.9


@pytest.mark.parametrize("steps", [5, 300])  # the second is longer than a chapter
def test_a_step_at_a_time_equals_the_whole_log(fitted, steps):
    log = commuters(1, seed=3, episodes=2, steps=steps)
    whole = secondhand.observe_predict(fitted.observer, log)
    watch, said = secondhand.load_observer(fitted.model).watch(), []
    assert not watch.embedding.any()
    for _, _, step, sky, way, reward in log.rows():
        watch.predict("hail")  # asking changes nothing
        said.append(list(watch.predict(sky).values()))
        watch.update(sky, way, reward)
        if step == steps - 1:
            watch.end_episode()
    assert np.allclose(said, whole.predictions.select("^p_.*$").to_numpy(), atol=1e-9)
    assert np.allclose(watch.embedding, whole.embeddings.row(0)[1:], atol=1e-9)
    with pytest.raises(secondhand.InputError, match="Did you mean 'walk'"):
        watch.update("sun", "wlak")


def test_unseen_observations_one_step_agents_and_an_action_still_to_come(predict, strangers):
    odd = strangers.filter(episode=0, step=0).with_columns(observation=pl.lit("fog"))
    chances = predict(odd)
    assert np.allclose(chances.sum(axis=1), 1) and chances.min() > 0.01
    is_last = (pl.col("episode") == 3) & (pl.col("step") == 5)
    open_ended = strangers.with_columns(pl.when(~is_last).then(pl.col("action", "reward")))
    assert np.allclose(predict(open_ended), predict(strangers))


def test_the_command_writes_a_column_for_each_action(command, fitted, strangers, tmp_path):
    strangers.write_csv(tmp_path / "log.csv")
    asked = ("observe", "predict", fitted.model, tmp_path / "log.csv", "--out")
    printed = command(*asked, tmp_path / "p.csv", "--embeddings", tmp_path / "e.csv", "--json")
    written = pl.read_csv(tmp_path / "p.csv")
    assert printed.json["rows"] == len(written) == len(strangers)
    assert written.columns[-3:] == ["p_bus", "p_cycle", "p_walk"]
    taken = [row[f"p_{row['action']}"] for row in written.rows(named=True)]
    assert printed.json["log_loss"] == pytest.approx(-np.log(taken).mean())
    assert len(pl.read_csv(tmp_path / "e.csv")) == 8
    assert "would be lost" in command(*asked, tmp_path / "log.csv").refusal


def test_the_report_has_its_three_pictures(fitted):
    page = fitted.report.read_text()
    assert page.count("<img") == 3 and f"{fitted.baselines['pooled']:.4f}" in page


def test_a_stored_observer_predicts_as_it_did_without_jax():
    code = (
        "import sys, secondhand\n"
        f"watch = secondhand.load_observer({str(HERE / 'observer-v1.safetensors')!r}).watch()\n"
        "watch.update('rain', 'bus', 1); watch.end_episode(); watch.update('snow', 'cycle', 0)\n"
        "print(watch.predict('rain')['bus'], 'jax' in sys.modules or 'numba' in sys.modules)"
    )
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    chance, is_heavy = printed.stdout.split()
    assert (float(chance), is_heavy) == (pytest.approx(STORED_CHANCE, abs=1e-6), "False")
