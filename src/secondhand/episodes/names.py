"""What people and libraries call the parts of an episode."""

import re
from collections.abc import Iterable, Mapping

from secondhand.episodes.columns import Column
from secondhand.errors import listed
from secondhand.spaces import ACHIEVED, DESIRED

OBSERVATION = ("observations", "observation", "obs")
STATE = ("states", "state")
ACTION = ("actions", "action", "acts", "act", "acs")
GOALS = (ACHIEVED, DESIRED)

# In order of preference. `done` ends an episode without saying why.
_ROLE_NAMES = {
    "reward": "reward rewards rew rews next.reward",
    "terminated": "terminated termination terminations terminals terminal is_terminal",
    "truncated": "truncated truncation truncations timeouts timeout time_out next.truncated "
    "infos/timelimit.truncated",
    "done": "done dones is_done next.done episode_terminals is_last",
    "first": "episode_starts episode_start is_first",
    "success": "is_success success successes next.success infos/is_success infos/success",
    "probability": "probabilities probability propensity propensities action_prob action_probs",
    "episode": "episode episode_id episode_index episode_idx episode_number episode_num "
    "episode_no episodeid episodes ep ep_id trajectory trajectory_id traj traj_id demo demo_id "
    "rollout rollout_id trial",
    "episode_ends": "episode_ends indices",
    "episode_lengths": "episode_lengths traj_lengths ep_lens lengths",
    "step": "step step_id step_index step_idx timestep time_step frame_index frame steps",
    "time": "t time timestamp",
    "simulator_state": "simulator_state sim_state sim_states states infos/state",
}
ROLES = {role: names.split() for role, names in _ROLE_NAMES.items()}

ORDERING = ("episode", "episode_ends", "episode_lengths", "first", "step", "time")
"""The roles that say which rows make an episode."""

_NUMBERED = re.compile(r"(.*?[^\d\W_])[\s_.\-/\[]*(\d+)\]?")
_NEXT = re.compile(r"(?:next|new)[_.]?(.+)|(.+?)_next(.*)")


def folded(name: str) -> str:
    """One spelling for `Episode ID`, `episode-id` and `episode_id`, and for `info` and `infos`."""
    return re.sub(r"^info[/.]|^infos\.", "infos/", re.sub(r"[\s\-]+", "_", name.strip().lower()))


def natural(name: str) -> list[int | str]:
    """A sort key under which `obs_2` comes before `obs_10`."""
    pieces = re.split(r"(\d+)", name.lower())
    return [int(piece) if place % 2 else piece for place, piece in enumerate(pieces)]


def numbered(name: str) -> tuple[str, int] | None:
    """`obs_3`, `obs3` and `obs[3]` are all ("obs", 3)."""
    match = _NUMBERED.fullmatch(name.strip())
    return (match[1], int(match[2])) if match else None


def families(columns: Mapping[str, Column]) -> dict[str, list[str]]:
    """Columns grouped into vectors: `obs` stands for `obs_0`, `obs_1` and so on, in order."""
    spellings: dict[str, str] = {}
    members: dict[str, list[tuple[int, str]]] = {}
    for name, column in columns.items():
        stem, number = (column.scalar and numbered(name)) or (name, 0)
        if stem != name:
            stem = name if stem in columns else spellings.setdefault(folded(stem), stem)
        members.setdefault(stem, []).append((number, name))
    return {stem: [name for _, name in sorted(found)] for stem, found in members.items()}


def after(heads: Iterable[str], name: str) -> tuple[str, str] | None:
    """The separator and the rest of a name that starts with one of `heads`."""
    match = re.fullmatch(rf"(?:{'|'.join(heads)})(?:([\s_.\-/])(.+))?", name.strip(), re.IGNORECASE)
    return (match[1] or "", match[2] or "") if match else None


def successors(names: Iterable[str]) -> dict[str, str]:
    """For each column that has one, the column that holds its value after the step."""
    by_meaning = {_meaning(folded(name)): name for name in names}
    found = {}
    for meaning, name in by_meaning.items():
        if match := _NEXT.fullmatch(meaning):
            present = _meaning(match[1] or match[2] + match[3])
            if present in by_meaning:
                found[by_meaning[present]] = name
    return found


def is_next(name: str) -> bool:
    return _NEXT.fullmatch(folded(name)) is not None


def _meaning(name: str) -> str:
    return re.sub(r"^states(?![a-z])", "state", re.sub(r"^observations?(?![a-z])", "obs", name))


def listing(names: Iterable[str], most: int = 40) -> str:
    return listed([*map(repr, names)], most)
