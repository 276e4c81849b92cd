"""Telling which kind of log a file holds."""

from typing import Any

from secondhand.errors import InputError
from secondhand.logs.clicks import ClickLog, is_click_log
from secondhand.logs.columns import Columns
from secondhand.logs.log import Log
from secondhand.logs.source import open_source
from secondhand.logs.tidy import TidyLog


def open_log(log: Any, columns: Columns, reward_model: Any = None) -> Log:
    source = open_source(log)
    if source.has("episode", "step") and not {"episode", "step"} & set(columns.ignore):
        raise InputError(
            "This log has `episode` and `step` columns, and logs of episodes are not supported "
            "yet. If no action affects a later row, pass --ignore step --user episode."
        )
    kind = ClickLog if is_click_log(source, columns) else TidyLog
    return kind(source, columns, reward_model)
