"""A recipe: every setting of a run, composed from the parts that own them."""

from collections.abc import Iterator, Mapping
from dataclasses import Field, dataclass, fields, replace
from typing import Any

from secondhand.agents.settings import ActorCriticSettings, NetworkSettings
from secondhand.errors import InputError, unknown
from secondhand.replay.settings import ReplaySettings
from secondhand.settings import Settings, setting


@dataclass(frozen=True, kw_only=True)
class StartSettings(Settings):
    trust_demo_rewards: bool = setting(False, "Take recorded rewards unchecked", needs="demos")
    clone_updates: int = setting(2000, "Updates that fit the cloned policy", low=1, needs="demos")
    start_from_clone: bool = setting(False, "Begin with that policy as the actor", needs="demos")
    focus_actions: bool = setting(
        False, "Resolve an action finely where demonstrations keep to a narrow band", needs="demos"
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
        needs="trained_start",
    )
    pretrain_updates: int = setting(0, "Extra updates when learning starts")
    updates_per_step: float = setting(1.0, "Critic updates for each step", low=1e-3, high=100)
    round_steps: int = setting(50, "Steps taken during one burst of updates", low=1, high=10_000)


@dataclass(frozen=True, kw_only=True)
class ExplorationSettings(Settings):
    noise: float = setting(0.1, "Its standard deviation, on actions in [-1, 1]")
    vary_noise: bool = setting(False, "Take turns at faint, mild and full noise, by episode")
    noise_memory: float = setting(0.0, "Its correlation from step to step", high=0.999)
    random_actions: float = setting(0.0, "Share of actions drawn uniformly instead", high=1)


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
    unbounded: bool = False
    """Some action has an infinite bound."""
    time_limit: int | None = None
    earlier_policy: bool = False
    fast_bfloat16: bool = False


@dataclass(frozen=True, kw_only=True)
class Recipe:
    name: str
    networks: NetworkSettings = NetworkSettings()  # noqa: RUF009 (frozen)
    agent: ActorCriticSettings = ActorCriticSettings()  # noqa: RUF009
    replay: ReplaySettings = ReplaySettings()  # noqa: RUF009
    start: StartSettings = StartSettings()
    schedule: ScheduleSettings = ScheduleSettings()
    exploration: ExplorationSettings = ExplorationSettings()
    evaluation: EvaluationSettings = EvaluationSettings()

    def but(self, name: str | None = None, /, **changes: Any) -> "Recipe":
        """A copy with settings changed. Their names are unique across the parts."""
        owners = {field.name: part for part, field in self.declared()}
        by_part: dict[str, dict[str, Any]] = {}
        for key, value in changes.items():
            if key not in owners:
                raise unknown("setting", key, owners)
            by_part.setdefault(owners[key], {})[key] = value
        parts = {part: replace(getattr(self, part), **values) for part, values in by_part.items()}
        return replace(self, name=name or self.name, **parts)

    def customised(self, changes: Mapping[str, Any], situation: Situation) -> "Recipe":
        """With the user's own changes. One that would do nothing is refused."""
        recipe = self.but(**changes)
        values = recipe.values()
        conditions = {
            "task": (situation.task, "a task"),
            "demos": (situation.demos, "demonstrations"),
            "goals": (situation.goals, "a goal task"),
            "unbounded": (situation.unbounded, "an infinite action bound"),
            "trained_start": (
                situation.earlier_policy or (situation.demos and values["start_from_clone"]),
                "--init or start_from_clone",
            ),
            "uniform": (not values["priorities"], "uniform sampling"),
            "n_step": (values["n_step"] > 1, "n_step above 1"),
            "critics": (values["critics"] > 1, "more than one critic"),
        }
        for part, field in recipe.declared():
            if field.name not in changes:
                continue
            if recipe.name == "clone" and part != "networks" and field.name not in _FOR_CLONING:
                raise InputError(f"{field.name} does nothing in the clone recipe.")
            for need in field.metadata["needs"]:
                holds, what = conditions.get(need) or (values[need], f"{need} being set")
                if not holds and (values[field.name] or field.default):  # switching off is fine
                    raise InputError(f"{field.name} does nothing without {what}.")
        return recipe

    def declared(self) -> Iterator[tuple[str, Field]]:
        """Every setting's field, with the name of its part."""
        for part in fields(self)[1:]:
            yield from ((part.name, field) for field in fields(getattr(self, part.name)))

    def values(self) -> dict[str, Any]:
        return {f.name: getattr(getattr(self, part), f.name) for part, f in self.declared()}


_FOR_CLONING = ("clone_updates", "focus_actions", "action_limit", "final_episodes")
