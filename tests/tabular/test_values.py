import functools

import gymnasium
import numpy as np
import polars as pl
import pytest
from gymnasium import spaces

import secondhand
from secondhand import Episode, InputError
from secondhand.tabular import exact

LAKE, DISCOUNT = "FrozenLake-v1", 0.9
UNIFORM = np.full((16, 4), 0.25)
DOWN_OR_RIGHT = np.tile([0.1, 0.4, 0.4, 0.1], (16, 1))
PLAYED = [0, 1, 2, 3, 4, 6, 8, 9, 10, 13, 14]  # neither a hole nor the goal


def truth(policy, discount=DISCOUNT):
    """V and Q, from Bellman's equations written out in full."""
    table = gymnasium.make(LAKE).unwrapped.P
    moves, rewards = np.zeros((16, 4, 16)), np.zeros((16, 4))
    for state, action in np.ndindex(16, 4):
        for chance, after, reward, ends in table[state][action]:
            moves[state, action, after] += chance * discount * (not ends)
            rewards[state, action] += chance * reward
    chain = np.einsum("sa,sat->st", policy, moves)
    values = np.linalg.solve(np.eye(16) - chain, (policy * rewards).sum(axis=1))
    return values, rewards + moves @ values


def as_table(policy):
    return pl.DataFrame({"state": range(16)} | {f"p_{a}": policy[:, a] for a in range(4)})


def q_of(table):
    return table.select(pl.col("^q_.*$")).to_numpy()


@functools.cache
def lake_log():
    """Uniform play from every state, cut off after six steps."""
    env, rng, rows = gymnasium.make(LAKE).unwrapped, np.random.default_rng(0), []
    env.reset(seed=0)
    for episode in range(8000):
        env.s = state = PLAYED[episode % len(PLAYED)]
        for step, action in enumerate(rng.integers(4, size=6).tolist()):
            after, reward, ended, _, _ = env.step(action)
            rows.append((episode, step, state, action, float(reward), 0.25, ended, after))
            state = after
            if ended:
                break
    names = ["episode", "step", "state", "action", "reward", "propensity", "terminated"]
    return pl.DataFrame(rows, [*names, "next_state"], orient="row")


def test_a_published_table_is_solved_exactly(command, tmp_path):
    out = tmp_path / "values.csv"
    result = command("values", LAKE, "--discount", DISCOUNT, "--out", out, "--json").json
    values, action_values = truth(UNIFORM)
    assert (result["states"], result["start_value"]) == (16, pytest.approx(values[0]))
    assert pl.read_csv(out)["value"].to_numpy() == pytest.approx(values, abs=1e-12)
    assert q_of(pl.read_csv(out)) == pytest.approx(action_values, abs=1e-12)


@pytest.mark.parametrize("discount", [0.9, 1])
def test_sweeps_agree_with_the_direct_solution(monkeypatch, discount):
    monkeypatch.setattr(exact, "SOLVED_DIRECTLY", 0)
    found = secondhand.values(LAKE, as_table(DOWN_OR_RIGHT), discount=discount)
    assert found.table["value"].to_numpy() == pytest.approx(truth(DOWN_OR_RIGHT, discount)[0])


def test_optimal_values_are_their_own_policys_and_the_file_is_a_policy(tmp_path):
    best = secondhand.values(LAKE, "optimal", discount=DISCOUNT, out=tmp_path / "best.csv")
    values, action_values = truth(np.eye(4)[best.table["action"]])
    assert values == pytest.approx(action_values.max(axis=1))
    again = secondhand.values(LAKE, best.file, discount=DISCOUNT)
    assert again.table["value"].to_numpy() == pytest.approx(values)
    assert best.table["value"].to_numpy() == pytest.approx(values)


def test_undiscounted_optimal_actions_do_not_dawdle():
    best = secondhand.values(LAKE, "optimal", discount=1, task_arg={"is_slippery": False})
    assert (best.start_value, best.mean_return) == (1, 1)


def test_an_endless_policy_has_a_value_only_if_it_earns_nothing():
    with pytest.raises(InputError, match="for ever"):
        secondhand.values("CliffWalking-v1", lambda _: 0, discount=1)
    assert secondhand.values(LAKE, lambda _: 3, discount=1).start_value == 0


def test_a_policy_reads_alike_in_each_form(tmp_path):
    actions = np.arange(16) % 3
    long = pl.DataFrame({"State": range(16), "action": actions, "probability": np.ones(16)})
    forms = [
        as_table(np.eye(4)[actions]),
        long.reverse(),
        pl.DataFrame({"action": actions}),
        pl.DataFrame({"observation": PLAYED, "action": actions[PLAYED]}),
        lambda state: actions[state],
        lambda state: np.eye(4)[actions[state]],
    ]
    for form in forms:
        found = secondhand.values(LAKE, form, discount=DISCOUNT).table["value"].to_numpy()
        assert found == pytest.approx(truth(np.eye(4)[actions])[0])
    with pytest.raises(InputError, match="no row for the state 4"):
        secondhand.values(LAKE, long.filter(pl.col("State") != 4))


def test_a_run_is_valued_on_its_task_and_on_a_log(tmp_path):
    run = secondhand.train(LAKE, steps=50_000, out=tmp_path, set={"final_episodes": 2})
    values = truth(np.eye(4)[secondhand.load(run)(np.arange(16))])[0]
    on_task, on_log = (secondhand.values(one, run, discount=DISCOUNT) for one in (LAKE, lake_log()))
    assert on_task.table["value"].to_numpy() == pytest.approx(values)
    assert on_log.table["value"].to_numpy() == pytest.approx(values[PLAYED], abs=0.03)


@pytest.mark.parametrize(
    "recipe",
    [
        *("n-step-td", "off-policy-td", "control-variate-td", "forward-td-lambda", "td-lambda"),
        *("true-online-td", "n-step-expected-sarsa", "off-policy-sarsa", "per-decision-sarsa"),
        *("control-variate-sarsa", "tree-backup", "q-sigma", "retrace", "sarsa-lambda"),
    ],
)
def test_each_method_finds_a_policys_values_on_a_task_and_in_anothers_log(recipe):
    values, policy = truth(DOWN_OR_RIGHT)[0], as_table(DOWN_OR_RIGHT)
    assert np.abs(values - truth(UNIFORM)[0]).max() > 0.08
    asked = {"recipe": recipe, "discount": DISCOUNT}
    played = secondhand.values(LAKE, policy, steps=1_000_000, **asked)
    errors = np.abs(played.table["value"].to_numpy() - values)
    assert played.largest_error == pytest.approx(errors.max()) and errors.max() < 0.03
    if recipe != "true-online-td":
        logged = secondhand.values(lake_log(), policy, set={"passes": 30}, **asked)
        assert logged.table["value"].to_numpy() == pytest.approx(values[PLAYED], abs=0.03)


def test_a_log_needs_no_propensities_and_by_default_values_its_own_policy():
    log = lake_log().drop("propensity")
    for policy, given in ((UNIFORM, None), (DOWN_OR_RIGHT, as_table(DOWN_OR_RIGHT))):
        found = secondhand.values(log, given, discount=DISCOUNT)
        assert q_of(found.table) == pytest.approx(truth(policy)[1][PLAYED], abs=0.04)
    assert found.table["visits"].sum() == len(log) and not found.warnings


@pytest.mark.parametrize("recipe", ["default", "q-lambda"])
def test_the_best_in_a_log_is_among_the_actions_that_it_tried(recipe):
    log = pl.DataFrame(
        {
            "episode": [1, 1, 2, 2, 3],
            "step": [0, 1, 0, 1, 0],
            "room": ["hall", "attic", "hall", "attic", "hall"],
            "action": ["up", "wait", "up", "jump", "jump"],
            "reward": [-1.0, -4, -1, -2, -5],
            "terminated": [False, True, False, True, True],
        }
    )
    found = secondhand.values(log, "optimal", recipe=recipe, discount=1).table
    assert found["room", "action"].rows() == [("attic", "jump"), ("hall", "up")]
    assert found["value"].to_list() == pytest.approx([-2, -3], abs=1e-3)
    assert found["q_up"][0] is None
    assert "never tried" in secondhand.values(log, "uniform").warnings[0]


def test_one_pass_at_a_steady_step_size_is_the_textbooks():
    episode = Episode(np.array([0, 1, 0]), np.zeros(3, int), [1, 0, 2], terminated=True)
    settings = {"step_size": 0.5, "settle_visits": None, "passes": 1, "trace_decay": 0.5}
    found = secondhand.values([episode], recipe="td-lambda", set=settings, discount=0.5)
    # Errors of 1, 0.25 and 1.46875, with traces (1, 0), (0.25, 1) and (1.0625, 0.25).
    assert found.table["value"].to_list() == [1.3115234375, 0.30859375]


class Slide(gymnasium.Env):
    """Action 1 moves twice as far towards the end at 1, and the reward is the distance moved."""

    observation_space, action_space = spaces.Box(0, 1.3, (1,)), spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.place = self.np_random.random(1, np.float32)
        return self.place, {}

    def step(self, action):
        before, self.place = self.place[0], self.place + 0.1 * (1 + action)
        return self.place, float(min(self.place[0], 1) - before), self.place[0] >= 1, False, {}


def test_continuous_states_are_tiled_on_a_task_and_in_a_recording():
    env, rng, episodes = Slide(), np.random.default_rng(0), []
    for seed in range(300):
        seen, actions, rewards, ended = [env.reset(seed=seed)[0]], [], [], False
        while not ended:
            actions.append(int(rng.integers(2)))
            observation, reward, ended, _, _ = env.step(actions[-1])
            seen, rewards = [*seen, observation], [*rewards, reward]
        episodes.append(Episode(np.array(seen), np.array(actions), rewards, True))
    for found in (
        secondhand.values(Slide, discount=1, steps=5000),
        secondhand.values(episodes, discount=1, set={"passes": 20}),
    ):
        assert found.states > 500 and found.start_value == pytest.approx(0.5, abs=0.04)
        assert (found.table["value"] - (1 - found.table["state"])).abs().mean() < 0.015


def test_a_task_with_no_table_is_played():
    sticks = secondhand.values("Blackjack-v1", lambda _: 0, discount=1, steps=4000)
    assert sticks.start_value == pytest.approx(-0.185, abs=0.06)
    assert sticks.table.columns == ["state_0", "state_1", "state_2", "value", "visits"]


def test_values_that_have_not_settled_say_so():
    assert "still moving" in secondhand.values("Taxi-v4", recipe="sarsa", steps=200_000).warnings[0]


def test_a_zero_propensity_is_refused_by_its_step():
    log = lake_log().head(200)
    is_odd = (pl.col("episode") == 11) & (pl.col("step") == 1)
    log = log.with_columns(propensity=pl.when(is_odd).then(0.0).otherwise("propensity"))
    with pytest.raises(InputError, match="episode 11, step 1"):
        secondhand.values(log, as_table(DOWN_OR_RIGHT), recipe="retrace")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (f"{LAKE} --recipe td-lambda --set step_size=30", "diverged"),
        (f"{LAKE} --set step_size=0.1", "exact solution"),
        (f"{LAKE} --recipe td-lambda --set epsilon=0.2", "explores"),
        (f"{LAKE} --recipe td-lambda --policy optimal", "cannot learn optimal"),
        (f"{LAKE} --recipe q-lambda --policy uniform", "only optimal"),
        (f"{LAKE} --policy nowhere.csv", "nowhere.csv"),
        (f"{LAKE} --context state", "not a log"),
        (f"{LAKE} --discount 2", "from 0 to 1"),
        ("Blackjack-v1 --recipe exact", "transition table"),
        ("Pendulum-v1", "discrete actions"),
        ("missing.csv", "does not exist"),
        ("log.csv --steps 100", "passes"),
        ("log.csv --out log.csv", "is an input"),
        ("log.csv --policy other.csv --recipe true-online-td", "the policy that acted"),
    ],
)
def test_what_cannot_be_honoured_is_refused(command, tmp_path, monkeypatch, words, message):
    monkeypatch.chdir(tmp_path)
    lake_log().head(500).write_csv("log.csv")
    as_table(DOWN_OR_RIGHT).write_csv("other.csv")
    out = () if "--out" in words else ("--out", "values.csv")
    assert message in command("values", *words.split(), *out).refusal
    assert not (tmp_path / "values.csv").exists()
