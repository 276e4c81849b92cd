"""Telling which kind of log a file holds."""

from typing import Any

from secondhand.errors import InputError
from secondhand.logs.clicks import ClickLog, is_click_log
from secondhand.logs.columns import Columns
from secondhand.logs.log import Log
from secondhand.logs.sequential.ordering import is_episode_log
from secondhand.logs.source import Source, open_source
from secondhand.logs.tidy import TidyLog


def open_log(log: Any, columns: Columns, reward_model: Any = None) -> Log:
    """A log of independent decisions or clicks, from what `open_source` takes or gives."""
    source = log if isinstance(log, Source) else open_source(log)
    if is_episode_log(source, columns):
        raise InputError(
            "This is a log of episodes: `train` learns from those, and `estimate` scores a policy "
            "on them. If no action affects a later row, pass --ignore step --user episode."
        )
    kind = ClickLog if is_click_log(source, columns) else TidyLog
    return kind(source, columns, reward_model)
