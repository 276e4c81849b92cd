"""Keeping a run's metrics files up to date: JSON lines, and TensorBoard's events."""

import time
from typing import Any

from secondhand.training.folder import RunFolder


class MetricsWriter:
    """Starts both files afresh, so that a resumed run forgets what followed its checkpoint."""

    def __init__(self, folder: RunFolder) -> None:
        from tensorboardX.event_file_writer import EventsWriter

        for stale in folder.path.glob("events.out.tfevents.*"):
            stale.unlink()
        self._folder = folder
        self._events = EventsWriter(str(folder.path / "events"))
        self._written = 0

    def sync(self, rows: list[dict[str, Any]]) -> None:
        from tensorboardX.proto.event_pb2 import Event
        from tensorboardX.summary import scalar

        if len(rows) == self._written:
            return
        self._folder.write_metrics(rows)
        for row in rows[self._written :]:
            for name, value in row.items():
                if name != "step" and value is not None:
                    event = Event(
                        wall_time=time.time(), step=row["step"], summary=scalar(name, value)
                    )
                    self._events.write_event(event)
        self._events.flush()
        self._written = len(rows)

    def close(self) -> None:
        self._events.close()
