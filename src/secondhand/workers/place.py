"""What this machine and a cluster have in common."""

import logging
import os
from abc import ABC, abstractmethod
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Any, Protocol, Self

from secondhand.errors import InputError
from secondhand.settings import whole_number

logger = logging.getLogger(__name__)

ATTEMPTS = 4
MOST_WORKERS = 4096


class WorkerLostError(InputError):
    """A process died, or its machine did."""


class Resident(Protocol):
    """A process that stays, and runs what it is given in order."""

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future: ...

    def close(self) -> None: ...


class Place(ABC):
    def __init__(self, workers: int | None) -> None:
        self._most = None if workers is None else whole_number("workers", workers, 1, MOST_WORKERS)
        self._residents: list[Resident] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        while self._residents:
            self._residents.pop().close()

    def residents(self, count: int) -> list[Resident]:
        """They last until the place is closed."""
        new = [self._resident(count) for _ in range(count)]
        self._residents += new
        return new

    def each(
        self, function: Callable[[Any], Any], items: Sequence[Any]
    ) -> Iterator[tuple[int, Any]]:
        """Each item's index and result, as they finish. One whose worker is lost starts again."""
        waiting, tries = deque(range(len(items))), Counter[int]()
        running: dict[Future, int] = {}
        width = min(self._most or self._capacity(), len(items))
        while waiting or running:
            while waiting and len(running) < width:
                index = waiting.popleft()
                tries[index] += 1
                running[self._start(function, items[index], width)] = index
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                index = running.pop(future)
                try:
                    yield index, self.result(future)
                except WorkerLostError as error:
                    if tries[index] == ATTEMPTS:
                        lost = f"{items[index]} lost its worker {ATTEMPTS} times."
                        raise WorkerLostError(f"{lost} {error}") from None
                    logger.warning("%s lost its worker, and goes to another.", items[index])
                    waiting.appendleft(index)

    @abstractmethod
    def result(self, future: Future) -> Any:
        """Raises what the function did, or `WorkerLostError`."""

    @abstractmethod
    def _capacity(self) -> int: ...

    @abstractmethod
    def _start(self, function: Callable[[Any], Any], item: Any, width: int) -> Future:
        """`width` of them run at once."""

    @abstractmethod
    def _resident(self, among: int) -> Resident: ...


def usable_cores() -> int:
    import loky

    return loky.cpu_count()


def share_of_machine(cores: int) -> dict[str, str]:
    """The environment of one process among several. Left alone, each would take every core, and
    three quarters of a GPU's memory."""
    threads = ("PJRT_NPROC", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS")
    wanted = dict.fromkeys(threads, str(cores)) | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    return {name: os.environ.get(name, value) for name, value in wanted.items()}
