"""Processes on this machine. They are spawned, and do not run the user's script again."""

import atexit
import gc
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future
from typing import Any

import loky
import psutil

from secondhand.workers.place import Place, WorkerLostError, share_of_machine, usable_cores


class Local(Place):
    def __init__(self, workers: int | None) -> None:
        super().__init__(workers)
        self._busy: dict[Future, Any] = {}
        self._idle: list[Any] = []

    def result(self, future: Future) -> Any:
        process = self._busy.pop(future, None)
        try:
            result = future.result()
        except BrokenExecutor:
            raise WorkerLostError("Its process died: it crashed, or ran out of memory.") from None
        self._idle += filter(None, [process])
        return result

    def _capacity(self) -> int:
        return usable_cores()

    def _start(self, function: Callable[[Any], Any], item: Any, width: int) -> Future:
        if width == 1:  # a process would only add its start-up
            future: Future = Future()
            future.set_result(function(item))
            return future
        process = self._idle.pop() if self._idle else self._resident(width)
        self._residents += [process] * (process not in self._residents)
        future = process.submit(function, item)
        self._busy[future] = process
        return future

    def _resident(self, among: int) -> "_Process":
        return _Process(max(usable_cores() // among, 1))


class _Process:
    """A pool of its own, since a death breaks the whole of one."""

    def __init__(self, cores: int) -> None:
        self._pool = loky.ProcessPoolExecutor(
            1, initializer=_follow, initargs=(os.getpid(),), env=share_of_machine(cores)
        )
        self._latest: Future | None = None

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future:
        try:
            self._latest = self._pool.submit(function, *arguments)
        except BrokenExecutor as error:
            self._latest = Future()
            self._latest.set_exception(error)
        return self._latest

    def close(self) -> None:
        self._pool.shutdown(kill_workers=bool(self._latest and not self._latest.done()))


def _follow(parent: int) -> None:
    """Leave stopping and standard output to the parent, and never outlive it."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)  # not SIG_IGN, which a simulator would inherit
    os.dup2(2, 1)
    atexit.register(gc.freeze)  # or the parent would wait a second for it to end

    def end_with_parent() -> None:
        while os.getppid() == parent and psutil.pid_exists(parent):
            threading.Event().wait(0.2)
        os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()
