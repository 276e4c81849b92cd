from os import PathLike
from pathlib import Path
from typing import Any

from secondhand.errors import InputError
from secondhand.files import stored
from secondhand.policies import loading
from secondhand.training.folder import RunFolder


def load(run: str | PathLike) -> Any:
    """A run's best policy, or the policy in a file such as `RUN/last.safetensors`.

    Call it with an observation, or a batch of them, for actions in the task's units.
    """
    path = policy_file(run)
    header, arrays = stored.read(path)
    if header["format"] == "log-policy":
        from secondhand.logs.policy import LogPolicy

        return LogPolicy.from_stored(header, arrays)
    return loading.checked(path, header, arrays)


def policy_file(run: str | PathLike) -> Path:
    path = Path(run).expanduser()
    if path.is_file():
        return path
    best = RunFolder.existing(run).stored("best")
    if not best.exists():
        raise InputError(f"{path} has no policy yet. Continue it with `secondhand resume {path}`.")
    return best
