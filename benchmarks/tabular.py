"""The tabular learners' speed, and how near to optimal they come.

python benchmarks/tabular.py peer [PYTHON]   # Sarsa(λ), beside an environment with mushroom-rl
python benchmarks/tabular.py sweep           # the random walk's four figures
python benchmarks/tabular.py states          # the cost of a step, up to a million states
python benchmarks/tabular.py control [RECIPE...]
    python benchmarks/tabular.py tiles
"""

import subprocess
import sys
import tempfile
import time

import gymnasium
import numpy as np

SETTINGS = {"discount": 0.99, "trace_decay": 0.9, "step_size": 0.1, "epsilon": 0.1}
STEPS = 30_000
CASES = [("Taxi-v4", "table"), ("Taxi-v4", "gymnasium"), ("MountainCar-v0", "gymnasium")]
TASKS = [
    ("Taxi-v4", {}),
    ("Taxi-v4", {"is_rainy": True}),
    ("CliffWalking-v1", {}),
    ("FrozenLake-v1", {}),
    ("FrozenLake8x8-v1", {}),
]
SEEDS = range(5)


def per_second(run, steps):
    began = time.process_time()
    run(steps)
    return steps / (time.process_time() - began)


def ours(task_id, through):
    from secondhand.tabular import features
    from secondhand.tabular.model import published
    from secondhand.tabular.online import Walker
    from secondhand.tabular.settings import TileSettings
    from secondhand.tabular.simulator import Simulator
    from secondhand.tasks.spec import TaskSpec
    from secondhand.tasks.task import Task

    task = Task(TaskSpec(task_id))
    coding = features.for_task(task, TileSettings())

    def source():
        learner = sarsa(coding, task.choices.count)
        return (
            Simulator(published(task), learner) if through == "table" else Walker(task, learner, 0)
        )

    source().run(10)  # loads the compiled code
    return per_second(source().run, STEPS)


def sarsa(coding, actions):
    from secondhand.tabular.learner import Learner
    from secondhand.tabular.settings import MethodSettings, PaceSettings

    discount, decay, step_size, epsilon = SETTINGS.values()
    method = MethodSettings(
        view="backward", trace="accumulating", discount=discount, trace_decay=decay
    )
    return Learner(coding, actions, method, PaceSettings(step_size=step_size, epsilon=epsilon))


def mushroom(task_id, through):
    """Its own Gym wrapper predates Gymnasium, so the thinnest possible one stands in."""
    from mushroom_rl.algorithms.value import SARSALambda, SARSALambdaContinuous
    from mushroom_rl.approximators.parametric import LinearApproximator
    from mushroom_rl.core import Core, Environment, MDPInfo
    from mushroom_rl.environments import FiniteMDP
    from mushroom_rl.features import Features
    from mushroom_rl.features.tiles import Tiles
    from mushroom_rl.policy import EpsGreedy
    from mushroom_rl.utils import spaces
    from mushroom_rl.utils.parameters import Parameter

    discount, decay, step_size, epsilon = SETTINGS.values()
    env = gymnasium.make(task_id, disable_env_checker=True)
    seen, actions, limit = (
        env.observation_space,
        int(env.action_space.n),
        env.spec.max_episode_steps,
    )
    is_table = isinstance(seen, gymnasium.spaces.Discrete)

    class Wrapped(Environment):
        def reset(self, state=None):
            return np.atleast_1d(env.reset()[0])

        def step(self, action):
            observation, reward, terminated, _, info = env.step(int(action[0]))
            return np.atleast_1d(observation), reward, terminated, info

    space = spaces.Discrete(seen.n) if is_table else spaces.Box(seen.low, seen.high)
    mdp = Wrapped(MDPInfo(space, spaces.Discrete(actions), discount, limit))
    if through == "table":
        chances, rewards = np.zeros((2, seen.n + 1, actions, seen.n + 1))  # the last state ends it
        for state, action in np.ndindex(seen.n, actions):
            for chance, after, reward, ends in env.unwrapped.P[state][action]:
                chances[state, action, -1 if ends else after] += chance
                rewards[state, action, -1 if ends else after] = reward
        starts = np.append(env.unwrapped.initial_state_distrib, 0)
        mdp = FiniteMDP(chances, rewards, starts, discount, limit)
    policy = EpsGreedy(Parameter(epsilon))
    if is_table:
        agent = SARSALambda(mdp.info, policy, Parameter(step_size), decay, "accumulating")
    else:
        tiles = Features(tilings=Tiles.generate(8, [8, 8], seen.low, seen.high))
        shapes = {"input_shape": (tiles.size,), "output_shape": (actions,), "n_actions": actions}
        rate = Parameter(step_size / 8)
        agent = SARSALambdaContinuous(
            mdp.info, policy, LinearApproximator, rate, decay, tiles, shapes
        )
    core = Core(agent, mdp)
    return per_second(lambda steps: core.learn(steps, n_steps_per_fit=1, quiet=True), STEPS)


def peer(python=None):
    print("| Task | Through | secondhand | MushroomRL | Ratio |\n|---|---|---|---|---|")
    for case in CASES:
        mine = np.median([ours(*case) for _ in range(3)])
        asked = [python, __file__, "print_mushroom", *case]
        theirs = float(subprocess.check_output(asked).split()[-1]) if python else np.nan
        print(f"| {' | '.join(case)} | {mine:,.0f} | {theirs:,.0f} | {mine / theirs:.1f}x |")


def print_mushroom(*case):
    print(mushroom(*case))


def sweep():
    from secondhand.papers import traces

    traces.sweep(runs=1)
    began = time.process_time()
    settings = sum(np.size(errors) for errors in traces.sweep().values())
    print(f"{settings} settings, 100 runs of 10 episodes each: {time.process_time() - began:.1f} s")


def states():
    """Random graphs with four actions, in which every step goes to a state that is far away."""
    from secondhand.policies.coding import Coding
    from secondhand.tabular.model import Model
    from secondhand.tabular.simulator import Simulator

    print("| States | Live traces | ns a step | Of a dense NumPy trace update |\n|---|---|---|---|")
    for count in (1_000, 10_000, 100_000, 1_000_000):
        rng, pairs = np.random.default_rng(0), 4 * count
        outcomes = [
            np.ones(pairs),
            rng.integers(count, size=pairs),
            -rng.random(pairs),
            np.zeros(pairs),
        ]
        model = Model.of(4, np.ones(pairs, int), np.transpose(outcomes), np.ones(count), 1000)
        learner = sarsa(Coding.table(count), 4)
        simulator = Simulator(model, learner)
        simulator.run(1000)
        rate = per_second(simulator.run, 1_000_900)

        def dense(steps, table=np.zeros(pairs), trace=np.ones(pairs)):  # noqa: B008
            for _ in range(steps):
                table += 0.1 * trace
                trace *= 0.9

        slow = per_second(dense, 50)
        print(f"| {count:,} | {learner.now.live} | {1e9 / rate:,.0f} | {1e9 / slow:,.0f} |")


def control(*recipes):
    """How far the shipped policy's exact expected return falls short of the best policy's."""
    import secondhand
    from secondhand.tabular import exact
    from secondhand.tabular.model import published
    from secondhand.tasks.spec import TaskSpec
    from secondhand.tasks.task import Task

    names = [" ".join([name, *arguments]) for name, arguments in TASKS]
    print(f"| Recipe | {' | '.join(names)} |\n|{'---|' * (len(TASKS) + 1)}")
    for recipe in recipes or ["default"]:
        cells = []
        for name, arguments in TASKS:
            model = published(Task(TaskSpec(name, arguments)))
            best, gaps = exact.expected_return(model, None), []
            for seed in SEEDS:
                with tempfile.TemporaryDirectory() as out:
                    asked = {"recipe": recipe, "set": {"final_episodes": 1}, "task_arg": arguments}
                    policy = secondhand.load(secondhand.train(name, seed=seed, out=out, **asked))
                chosen = np.eye(model.actions)[policy(np.arange(model.states))]
                gaps.append(abs(100 * (best - exact.expected_return(model, chosen)) / best))
            cells.append(f"{np.mean(gaps):.1f}% ({max(gaps):.1f}%)")
        print(f"| `{recipe}` | {' | '.join(cells)} |", flush=True)


def tiles():
    import secondhand

    for name in ("MountainCar-v0", "CartPole-v1", "Acrobot-v1"):
        returns = []
        for seed in SEEDS[:3]:
            with tempfile.TemporaryDirectory() as out:
                returns.append(
                    secondhand.train(name, recipe="tabular", seed=seed, out=out).mean_return
                )
        print(f"| {name} | {', '.join(f'{one:.0f}' for one in returns)} |", flush=True)


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (peer, print_mushroom, sweep, states, control, tiles)}
    jobs[sys.argv[1]](*sys.argv[2:]) if sys.argv[1:] else print(__doc__)
