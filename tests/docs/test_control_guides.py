from pathlib import Path

import gymnasium
import minari
import numpy as np
from docs.short_runs import BRIEF, BRIEF_WITH_DEMOS, result

import secondhand


def test_own_task_leads_to_a_policy_that_docks(follow, shrink):
    shrink("train", steps=1000)  # and the guide resumes to 4,000
    followed = follow("docs/own-task.md")
    assert "No problems found" in followed.printed("demos check")
    for run, steps in (("runs/dock", 4000), ("runs/python", 1000)):
        found = result(run)
        assert found["steps"] == steps and found["mean_return"] > found["clone"]["mean_return"]
    assert secondhand.evaluate("runs/dock").success_rate >= 0.9
    assert followed.names["force"][0] > 0  # toward the bay


def test_demonstrations_are_recorded_and_pass_their_check(follow):
    checked = follow("docs/demonstrations.md").printed("demos check")
    recorded = minari.MinariDataset("demos/push/data")
    successful = sum(episode.infos["success"][-1] for episode in recorded)
    assert 0 < successful < 20 and f"20 episodes, 1,000 steps, {successful} successful" in checked
    assert "Must fix" not in checked and Path("demos.png").exists()


def test_arm_tasks_give_policies_that_fit_them(follow, shrink):
    shrink("train", demos="scripted:2", steps=10, set=BRIEF_WITH_DEMOS)
    follow("docs/arm-tasks.md")
    for name, arguments in (("Stack", {"blocks": 3}), ("PegInsert", {})):
        with gymnasium.make(f"secondhand/{name}-v0", **arguments) as env:
            action = secondhand.load(result(f"runs/*{name}*")["run"])(env.reset(seed=0)[0])
            assert action in env.action_space


def test_scale_sweeps_every_point_and_trains_with_collectors(follow, shrink):
    shrink("sweep", steps=10, set=BRIEF, workers=1)
    shrink("train", steps=100, set=BRIEF)
    table = follow("docs/scale.md", skip=["--ray"]).printed("sweep")
    for tau in ("0.005", "0.02"):
        returns = sorted(result(f"sweeps/tau/tau={tau}/seed-{n}")["mean_return"] for n in range(5))
        (row,) = (line for line in table.splitlines() if f"tau={tau} " in line)
        assert f"{np.mean(returns[1:-1]):,.0f}" in row
    assert Path("sweeps/tau/report.html").exists()
    assert '"collectors": 2' in Path(result("runs/Pendulum*")["run"], "run.json").read_text()
