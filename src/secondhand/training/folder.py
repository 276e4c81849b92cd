"""A run's folder: what is in it, and who may write there."""

import itertools
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from secondhand.errors import InputError
from secondhand.files.atomic import PARTIAL_SUFFIX, write_text
from secondhand.files.stored import DamagedFileError, Format, read_json, write_json

RUN = Format("run", 1)
LOCK = ".lock"
# Written before run.json, which is what makes a folder a run. A start that died leaves only these.
PRELIMINARY = ("demonstrations", "first", "clone", "teacher")
_DESCRIBED: dict[str, Any] = {
    **dict.fromkeys(("task", "settings", "versions"), dict),
    **dict.fromkeys(("task_name", "init"), str | None),
    **dict.fromkeys(("seed", "steps"), int),
    "recipe": str,
    "demos": list,
}


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @classmethod
    def new(cls, out: str | PathLike | None, task_name: str) -> "RunFolder":
        """A place for a run. Nothing is written yet."""
        if out is None:
            stem = re.sub(r"[^\w.-]+", "-", task_name)
            names = (Path("runs", f"{stem}-{number}") for number in itertools.count(1))
            out = next(name for name in names if not name.exists())
        folder = cls(Path(out).expanduser())
        folder.refuse_if_taken()
        return folder

    @classmethod
    def existing(cls, run: str | PathLike) -> "RunFolder":
        folder = cls(Path(run).expanduser())
        if not folder.path.exists():
            raise InputError(f"{run} does not exist.")
        if not (folder.path / "run.json").is_file():
            raise InputError(f"{run} is not a run folder: it has no run.json.")
        return folder

    def refuse_if_taken(self) -> None:
        if (self.path / "run.json").exists():
            raise InputError(
                f"{self.path} already exists and holds a run, which is never overwritten. Choose "
                f"another --out, or continue it with `secondhand resume {self.path}`."
            )
        names = {entry.name for entry in self.path.iterdir()} if self.path.is_dir() else set()
        if LOCK in names:
            names -= {LOCK, *(self.stored(name).name for name in PRELIMINARY)}
        if self.path.is_file() or any(not name.endswith(PARTIAL_SUFFIX) for name in names):
            raise InputError(f"{self.path} already exists and is not empty. Choose another --out.")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The system releases the lock however the process ends, so it is never stale."""
        import filelock

        self.path.mkdir(parents=True, exist_ok=True)
        try:
            held = filelock.FileLock(self.path / LOCK).acquire(blocking=False)
        except filelock.Timeout:
            raise InputError(f"Another process is writing to {self.path}.") from None
        with held:
            yield

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Locked for a new run. Another may have taken the place since it was chosen."""
        self.refuse_if_taken()
        with self.locked():
            self.refuse_if_taken()
            yield

    def stored(self, name: str) -> Path:
        return self.path / f"{name}.safetensors"

    def describe(self, description: dict[str, Any]) -> None:
        write_json(self.path / "run.json", RUN.stamp() | description)

    def description(self) -> dict[str, Any]:
        description = read_json(self.path / "run.json")[0]
        RUN.check(description, self.path / "run.json")
        for key, kind in _DESCRIBED.items():
            if not isinstance(description.get(key, ...), kind):
                raise DamagedFileError(f"{self.path / 'run.json'} is damaged at {key!r}.")
        return description

    def write_result(self, result: dict[str, Any] | None) -> None:
        """None withdraws the result of a run that is going on again."""
        if result is None:
            (self.path / "result.json").unlink(missing_ok=True)
        else:
            write_json(self.path / "result.json", result)

    def result(self) -> dict[str, Any] | None:
        path = self.path / "result.json"
        return read_json(path)[0] if path.exists() else None

    def write_metrics(self, rows: list[dict[str, Any]]) -> None:
        write_text(self.path / "metrics.jsonl", "".join(json.dumps(row) + "\n" for row in rows))

    def metrics(self) -> list[dict[str, Any]]:
        path = self.path / "metrics.jsonl"
        return read_json(path) if path.exists() else []
