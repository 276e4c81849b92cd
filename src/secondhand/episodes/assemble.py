"""From the columns of any format to checked episodes."""

from collections.abc import Sequence

from secondhand.episodes import names
from secondhand.episodes.columns import Part, Source, naming
from secondhand.episodes.demo_map import DemoMap
from secondhand.episodes.episode import Episode, Recording
from secondhand.episodes.rows import Rows
from secondhand.episodes.selection import Selection, select_columns
from secondhand.episodes.stacks import unstack
from secondhand.errors import InputError


def assemble(name: str, source: Source, demo_map: DemoMap) -> Recording:
    episodes: list[Episode] = []
    notes: dict[str, None] = {}  # an ordered set
    selections = _Selections(demo_map)
    for whole in source.parts:
        with naming(whole.origin):
            selection = selections.of(whole)
            parts = unstack(whole, selection)
        for part in parts:
            with naming(
                f"{part.origin}, episode {len(episodes)}" if part.one_episode else part.origin
            ):
                rows = Rows(part, selection)
                cuts = list(rows.episodes())
            notes.update(dict.fromkeys(selection.notes + rows.notes))
            for fields in cuts:
                with naming(f"{part.origin}, episode {len(episodes)}"):
                    episodes.append(Episode(**fields))
                    check_alike(episodes)
    if not episodes:
        raise InputError(f"{name} holds no episodes.")
    return Recording(
        name,
        source.format,
        episodes,
        source.task_id,
        source.control_period,
        [*source.notes, *notes],
    )


def check_alike(episodes: Sequence[Episode]) -> None:
    """Refuse the latest episode if it could not have come from the same task as the first."""
    first, latest = _shapes(episodes[0]), _shapes(episodes[-1])
    if first.keys() != latest.keys():
        raise InputError(f"it has {', '.join(latest)}, but episode 0 has {', '.join(first)}")
    for name, shape in latest.items():
        if shape != first[name]:
            raise InputError(f"its {name} has shape {shape}, but episode 0's has {first[name]}")


def _shapes(episode: Episode) -> dict[str, tuple[int, ...]]:
    arrays = {**episode.observations, "action": episode.actions}
    return {name: array.shape[1:] for name, array in arrays.items()}


class _Selections:
    """One selection for each set of columns, however the files of a folder order them."""

    def __init__(self, demo_map: DemoMap) -> None:
        self.demo_map = demo_map
        self.chosen: dict[frozenset[str], Selection] = {}
        self.order: dict[str, None] = {}

    def of(self, part: Part) -> Selection:
        ordering = [role for role in names.ORDERING if self.demo_map.roles.get(role)]
        if ordering and part.one_episode:
            raise InputError(f"it is already in episodes, so --demo-map {ordering[0]} has no use")
        present = frozenset(part.columns)
        if present not in self.chosen:
            self.order.update(dict.fromkeys(part.columns))
            columns = {name: part.columns[name] for name in self.order if name in present}
            self.chosen[present] = select_columns(columns, self.demo_map)
        return self.chosen[present]
