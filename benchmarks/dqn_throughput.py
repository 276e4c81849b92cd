"""DQN's training steps per second beside Stable-Baselines3 and SBX, on equal work.

    python benchmarks/dqn_throughput.py --peers path/to/peers/bin/python [JOB ...]

Everyone makes one update of 32 rows per four steps, with Adam, a target network and ε 0.05.
On Pong, SB3 plays one game through its own wrappers, or 16 through ale-py's vector environment.
"""

import argparse
import statistics
import sys

from turns import our_rate, peer_rate, take_turns

WARMUP, EPSILON = 256, 0.05
ON_VECTORS = ("SB3", "SB3 bursts", "SBX", "SBX bursts")
ON_PONG = ("SB3", "SB3 16 games")
JOBS = {  # our settings, timed steps, peers
    "cartpole": ({"hidden": (64, 64)}, 6400, ON_VECTORS),
    "pong-2013": ({"convolutions": "small", "hidden": [256], "games": 16}, 1280, ON_PONG),
    "pong-2015": ({"convolutions": "large", "hidden": [512], "games": 16}, 640, ON_PONG),
}
OURS = ("secondhand bfloat16", "secondhand float32")


def ours(job, precision):
    from trainers import trainer_for

    changes, steps, _ = JOBS[job]
    changes |= {"optimiser": "adam", "optimiser_epsilon": 1e-8, "precision": precision}
    changes |= {"warmup_steps": WARMUP, "epsilon_steps": 1, "final_epsilon": EPSILON}
    task = "PongNoFrameskip-v4" if job.startswith("pong") else "CartPole-v1"
    trainer = trainer_for(task, "dqn-2015", changes | {"capacity": 20_000})
    rate, updates = our_rate(trainer, 2 * WARMUP, steps)
    assert updates == steps / 4
    return rate


def peer(job, name):
    import stable_baselines3

    changes, steps, _ = JOBS[job]
    library = stable_baselines3 if name.startswith("SB3") else __import__("sbx")
    policy, env, shape = "MlpPolicy", "CartPole-v1", {"net_arch": [*changes["hidden"]]}
    calls, updates = (64, 16) if name.endswith("bursts") else (4, 1)
    if job.startswith("pong"):
        policy, shape = "CnnPolicy", {"features_extractor_class": network_of_2013()}
        shape = shape if job == "pong-2013" else {}
        env, calls, updates = (sixteen_games(), 1, 4) if "16" in name else (one_game(), 4, 1)
    model = library.DQN(
        policy,
        env,
        buffer_size=20_000,
        learning_starts=WARMUP,
        train_freq=calls,
        gradient_steps=updates,
        exploration_initial_eps=EPSILON,
        exploration_final_eps=EPSILON,
        policy_kwargs=shape | ({"net_arch": []} if job.startswith("pong") else {}),
        seed=0,
    )
    return peer_rate(model, 2 * WARMUP, steps)


def network_of_2013():
    from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
    from torch import nn

    class Network(BaseFeaturesExtractor):
        def __init__(self, space):
            super().__init__(space, 256)
            convolutions = nn.Conv2d(4, 16, 8, 4), nn.ReLU(), nn.Conv2d(16, 32, 4, 2), nn.ReLU()
            self.layers = nn.Sequential(
                *convolutions, nn.Flatten(), nn.Linear(2592, 256), nn.ReLU()
            )

        def forward(self, x):
            return self.layers(x)

    return Network


def one_game():
    import ale_py  # noqa: F401 (registers the games)
    from stable_baselines3.common.env_util import make_atari_env
    from stable_baselines3.common.vec_env import VecFrameStack

    return VecFrameStack(make_atari_env("PongNoFrameskip-v4"), 4)


def sixteen_games():
    from ale_py.vector_env import AtariVectorEnv
    from stable_baselines3.common.vec_env import VecEnv

    games = AtariVectorEnv("pong", 16)

    class Games(VecEnv):
        def reset(self):
            return games.reset()[0]

        def step_async(self, actions):
            games.send(actions)

        def step_wait(self):
            screens, rewards, terminated, truncated, _ = games.recv()
            return screens, rewards, terminated | truncated, [{} for _ in rewards]

        def get_attr(self, name, indices=None):
            return [None] * 16

        close = set_attr = env_method = env_is_wrapped = get_attr

    return Games(16, games.single_observation_space, games.single_action_space)


def compare(job, peers_python, rounds):
    peers = JOBS[job][2]
    commands = {
        name: [peers_python if name in peers else sys.executable, __file__, job, "--one", name]
        for name in (*OURS, *peers)
    }
    rates = take_turns(commands, rounds)
    median = {name: statistics.median(measured) for name, measured in rates.items()}
    print(job)
    for name, rate in median.items():
        ratios = ", ".join(f"{rate / median[other]:.2f}x {other}" for other in peers)
        runs = ", ".join(f"{one:.0f}" for one in rates[name])
        print(f"  {name:20} {rate:6.0f} steps/s ({runs})  {ratios * (name in OURS)}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=list(JOBS), metavar="JOB", help=", ".join(JOBS))
    parser.add_argument("--peers", help="the Python of an environment that has the peers")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--one", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if not (given.one or given.peers):
        parser.error("--peers is required")
    for job in given.jobs:
        if given.one:
            print(ours(job, given.one.split()[1]) if given.one in OURS else peer(job, given.one))
        else:
            compare(job, given.peers, given.rounds)
