from collections.abc import Iterable
from dataclasses import dataclass
from os import PathLike

from secondhand.errors import InputError
from secondhand.files.outputs import output_path
from secondhand.reporting.runs import RunRecord, write_report
from secondhand.training.folder import RunFolder


@dataclass(frozen=True)
class Reported:
    file: str


def report(runs: str | PathLike | Iterable[str | PathLike], *, out: str | PathLike) -> Reported:
    """Write one self-contained HTML page about a run, or several."""
    path = output_path(out, ".html", ".htm")
    folders = [*map(RunFolder.existing, [runs] if isinstance(runs, str | PathLike) else runs)]
    if not folders:
        raise InputError("Name at least one run to report on.")
    distinct = {folder.path.resolve(): folder for folder in folders}.values()
    write_report(
        path, [RunRecord(str(f.path), f.description(), f.metrics(), f.result()) for f in distinct]
    )
    return Reported(str(path))
