"""A recipe: every setting of a run, composed from the parts that own them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from secondhand.agents.settings import (
    ActorCriticSettings,
    DqnSettings,
    NetworkSettings,
    PupilSettings,
    ValueSettings,
)
from secondhand.errors import InputError
from secondhand.replay.settings import ReplaySettings
from secondhand.settings import Settings, setting
from secondhand.tasks.spec import LOOKS
from secondhand.training.demo_starts import DemoStartSettings
from secondhand.training.exploration import EpsilonSettings, NoiseSettings
from secondhand.training.parts import Conditions, Parts


@dataclass(frozen=True, kw_only=True)
class StartSettings(Settings):
    trust_demo_rewards: bool = setting(False, "Take recorded rewards unchecked", needs="demos")
    clone_updates: int = setting(2000, "Updates that fit the cloned policy", low=1, needs="demos")
    start_from_clone: bool = setting(False, "Begin with that policy as the actor", needs="demos")
    focus_actions: bool = setting(
        False,
        "Resolve an action finely where demonstrations keep to a narrow band",
        needs="demos continuous",
    )
    action_limit: float = setting(
        1.0, "Stands in for an infinite action bound", low=1e-9, needs="unbounded"
    )


@dataclass(frozen=True, kw_only=True)
class ScheduleSettings(Settings):
    warmup_steps: int = setting(1000, "Steps before learning; random, unless a policy is given")
    hold_steps: int = setting(
        0,
        "Steps that a cloned or earlier policy plays unchanged and without noise, as critics learn",
        needs="trained_start continuous",
    )
    pretrain_updates: int = setting(0, "Extra updates when learning starts")
    updates_per_step: float = setting(
        1.0, "Updates of the values for each step", low=1e-3, high=100
    )
    look_each_step: bool = setting(
        False, "In training, draw a new look at every step, not every episode", needs="random_looks"
    )
    round_steps: int = setting(50, "Steps taken during one burst of updates", low=1, high=10_000)
    collectors: int = setting(
        0, "Other processes that step the task, as --collectors", high=256, needs="copies"
    )


@dataclass(frozen=True, kw_only=True)
class AtariSettings(Settings):
    games: int = setting(1, "Played at once", low=1, high=256, needs="atari")
    screen: Literal["pooled", "cropped"] = setting(
        "pooled",
        "The brighter of two frames, shrunk whole, as in 2015; or one, cropped, as in 2013",
        needs="atari",
    )


@dataclass(frozen=True, kw_only=True)
class EvaluationSettings(Settings):
    eval_every: int = setting(1000, "Steps between tests, or a tenth of those taken if more", low=1)
    eval_episodes: int = setting(10, "Episodes in each test", low=1)
    playoff_episodes: int = setting(40, "Episodes that choose among the finalists", low=1)
    final_episodes: int = setting(
        100, "Fresh episodes behind the final figures", low=1, needs="task"
    )
    checkpoint_seconds: float = setting(30.0, "Time between checkpoints")


@dataclass(frozen=True)
class Situation:
    """What a recipe may know of the job. The task's name is not part of it."""

    task: bool = True
    demos: bool = False
    goals: bool = False
    """Observations hold an achieved and a desired goal."""
    hindsight: bool = False
    """Rewards can be recomputed under other goals."""
    dense: bool = False
    """Each step's reward tells of progress, and no fall was seen to end an episode."""
    unbounded: bool = False
    """Some action has an infinite bound."""
    discrete: bool = False
    """Of the actions."""
    images: bool = False
    """Among what the policy sees."""
    colours: bool = False
    privileged: bool = False
    """The task shows state that the policy may not see."""
    randomised: tuple[str, ...] = ()
    image_depth: int = 0
    """Channels times frames in an observation's first image."""
    atari: bool = False
    time_limit: int | None = None
    earlier_policy: bool = False
    untaught: bool = False
    """There is to be no teacher: the user says so, or one would undo an earlier policy."""
    fast_bfloat16: bool = False

    @property
    def random_looks(self) -> bool:
        return self.images and bool({*self.randomised} & {*LOOKS})

    @property
    def discount(self) -> float:
        """One that suits the length of an episode."""
        horizon = min(max((self.time_limit or 1000) / 2.5, 10), 100)
        return round(1 - 1 / horizon, 4)


@dataclass(frozen=True, kw_only=True)
class Recipe(Parts):
    """The actor-critic's, unless `agent` and `exploration` are DQN's."""

    networks: NetworkSettings = NetworkSettings()  # noqa: RUF009 (frozen)
    agent: ValueSettings = ActorCriticSettings()  # noqa: RUF009
    pupil: PupilSettings = PupilSettings()  # noqa: RUF009
    replay: ReplaySettings = ReplaySettings()  # noqa: RUF009
    start: StartSettings = StartSettings()
    demo_starts: DemoStartSettings = DemoStartSettings()  # noqa: RUF009
    schedule: ScheduleSettings = ScheduleSettings()
    exploration: NoiseSettings | EpsilonSettings = NoiseSettings()  # noqa: RUF009
    atari: AtariSettings = AtariSettings()
    evaluation: EvaluationSettings = EvaluationSettings()

    @classmethod
    def blank(cls, name: str, discrete: bool) -> "Recipe":
        """Every setting at its declared default, which is what a stored run's settings change."""
        if discrete:
            return cls(name=name, agent=DqnSettings(), exploration=EpsilonSettings())
        return cls(name=name)

    @property
    def lanes(self) -> int:
        """Episodes that are played at once."""
        return self.schedule.collectors or self.atari.games

    def customised(self, changes: Mapping[str, Any], situation: Situation) -> "Recipe":
        recipe = super().customised(changes, situation)
        for part, field in self.declared():
            clones = part == "networks" or field.name in _FOR_CLONING
            if self.name == "clone" and field.name in changes and not clones:
                raise InputError(f"{field.name} does nothing in the clone recipe.")
        if recipe.values().get("symmetric"):  # these then have no state to use
            recipe = recipe.but(teacher=False, state_weight=0)
        if (crew := recipe.schedule.collectors) and "round_steps" not in changes:
            # A round ends with all waiting for the slowest, so give each as many steps, and a few.
            recipe = recipe.but(round_steps=crew * max(recipe.schedule.round_steps // crew, 4))
        least = recipe.lanes * (recipe.networks.history + 1)
        if recipe.replay.capacity < least:
            raise InputError(
                f"capacity must be at least {least}, for a window and a step after it."
            )
        return recipe

    def conditions(self, situation: Situation) -> Conditions:
        values = self.values()
        starts_trained = situation.earlier_policy or (
            situation.demos and values["start_from_clone"]
        )
        is_privileged = situation.privileged and not situation.discrete
        correction = values.get("correction")
        return {
            "task": (situation.task, "a task"),
            "demos": (situation.demos, "demonstrations"),
            "goals": (situation.goals, "a goal task"),
            "images": (situation.images, "images"),
            "privileged": (is_privileged, "continuous actions and state that the policy lacks"),
            "asymmetric": (
                is_privileged and not values.get("symmetric"),
                "critics that see state which the policy lacks",
            ),
            "random_looks": (situation.random_looks, "randomised pictures"),
            "colours": (situation.colours, "images whose last axis is RGB or RGB-D"),
            "fading": (values["final_demo_starts"] is not None, "final_demo_starts"),
            "atari": (situation.atari, "an Atari game"),
            "copies": (not situation.atari, "a task other than Atari, which has `games`"),
            "continuous": (not situation.discrete, "continuous actions"),
            "unbounded": (situation.unbounded, "an infinite action bound"),
            "trained_start": (starts_trained, "--init or start_from_clone"),
            "uniform": (not values["priorities"], "uniform sampling"),
            "n_step": (values["n_step"] > 1, "n_step above 1"),
            "critics": (values.get("critics", 0) > 1, "more than one critic"),
            "target": (getattr(self.agent, "has_target", True), "a target network"),
            "q_sigma": (correction == "q-sigma", "correction=q-sigma"),
            "soft_target": (
                correction not in (None, "watkins", "peng"),
                "a correction other than watkins or peng",
            ),
        }


_FOR_CLONING = (
    *("clone_updates", "focus_actions", "action_limit"),
    *("final_episodes", "screen", "test_epsilon"),
)
