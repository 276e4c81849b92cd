"""Several collectors feeding one learner, each with its own copy of the task and lane of replay.

Steps are dealt out in turn, and each collector's depend on its own seeds alone. So the result is
the same however fast each one is, and wherever it runs.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any

from secondhand.files.stored import Arrays, nested, within
from secondhand.policies.policy import Policy
from secondhand.tasks.copies import Copies
from secondhand.training.collector import Collector


class Crew:
    def __init__(self, collectors: Sequence[Collector], copies: Copies) -> None:
        self._collectors, self._turn = collectors, copies.turn
        self._threads = [ThreadPoolExecutor(1) for _ in collectors]
        self._owed: list[list[Future]] = [[] for _ in collectors]
        self._next = self.steps = 0

    @property
    def episode(self) -> int:
        return self._idle(self._next).episode

    def step(self, policy: Policy | None, explore: bool = True) -> None:
        """Returns before the step is taken."""
        self._ask(self._next, partial(self._collectors[self._next].step, policy, explore))
        self._next, self.steps = (self._next + 1) % len(self._collectors), self.steps + 1

    def wind_down(self) -> bool:
        """Whether every episode is over. If not, the next step goes to one that is not."""
        for _ in self._collectors:
            if not self._idle(self._next).wind_down():
                return False
            self._next = (self._next + 1) % len(self._collectors)
        return True

    def settle(self) -> None:
        """Wait until replay holds every step."""
        for index in range(len(self._collectors)):
            self._idle(index)

    def snapshot(self) -> tuple[dict[str, Any], Arrays]:
        headers, arrays = [], Arrays()
        for index, collector in enumerate(self._collectors):
            header, its_arrays = collector.snapshot()
            headers.append(header)
            arrays |= nested(str(index), its_arrays)
        return {"steps": self.steps, "next": self._next, "collectors": headers}, arrays

    def restore(self, header: dict[str, Any], arrays: Arrays) -> bool:
        self.steps, self._next = header["steps"], header["next"]
        repeats = [
            self._ask(index, partial(collector.restore, saved, within(str(index), arrays)))
            for index, (collector, saved) in enumerate(
                zip(self._collectors, header["collectors"], strict=True)
            )
        ]
        self.settle()
        return all(one.result() for one in repeats)

    def _ask(self, index: int, work: Callable[[], Any]) -> Future:
        def in_turn() -> Any:
            with self._turn:
                return work()

        self._owed[index].append(self._threads[index].submit(in_turn))
        return self._owed[index][-1]

    def _idle(self, index: int) -> Collector:
        try:
            while self._owed[index]:
                self._owed[index].pop(0).result()
        except Exception:
            for thread in self._threads:
                thread.shutdown(cancel_futures=True)
            raise
        return self._collectors[index]
