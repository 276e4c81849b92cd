"""Processes on a Ray cluster that is already running."""

import logging
import os
import socket
import sys
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any

import cloudpickle

from secondhand.errors import InputError, require
from secondhand.workers.place import Place, WorkerLostError, share_of_machine

ANSWER_SECONDS = 5


class Cluster(Place):
    """Each call takes one of its CPUs, and runs in this process's working folder."""

    def __init__(self, address: str, workers: int | None) -> None:
        super().__init__(workers)
        os.environ.setdefault("RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO", "0")  # leave GPUs in sight
        self._ray = ray = require("ray", "cluster")
        self._is_ours = not ray.is_initialized()
        if self._is_ours:
            _refuse_unless_listening(address)
            try:
                ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
            except (ConnectionError, RuntimeError, ValueError) as error:
                raise InputError(f"Could not join the Ray cluster at {address}: {error}") from None
        self._options = {"num_cpus": 1, "runtime_env": {"env_vars": share_of_machine(1)}}
        self._surroundings = Path.cwd(), [os.path.abspath(entry) for entry in sys.path]  # noqa: PTH100
        self._calls: list[Any] = []

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        for call in self._calls:
            self._ray.cancel(call, force=True)
        if self._is_ours:
            self._ray.shutdown()

    def result(self, future: Future) -> Any:
        errors = self._ray.exceptions
        try:
            return future.result()
        except errors.RayTaskError as error:
            raise error.cause from None
        except errors.RayError as error:
            raise WorkerLostError(str(error).splitlines()[0]) from None

    def _capacity(self) -> int:
        return sys.maxsize  # Ray queues them, and an autoscaler answers to the queue

    def _start(self, function: Callable[[Any], Any], item: Any, width: int) -> Future:
        self._refuse_unless_cpus(1)
        remote = self._ray.remote(max_retries=0, **self._options)(_call)
        self._calls.append(remote.remote(self._surroundings, cloudpickle.dumps((function, [item]))))
        return self._calls[-1].future()

    def _resident(self, among: int) -> "_Actor":
        self._refuse_unless_cpus(among)
        return _Actor(self._ray, self._options, self._surroundings)

    def _refuse_unless_cpus(self, needed: int) -> None:
        if not self._calls and (cpus := self._ray.cluster_resources().get("CPU", 0)) < needed:
            raise InputError(f"The cluster has {cpus:g} CPUs, and this needs {needed}.")


class _Actor:
    def __init__(self, ray: Any, options: dict[str, Any], surroundings: Any) -> None:
        class Caller:
            def call(self, *arguments: Any) -> Any:
                return _call(*arguments)

        self._ray, self._surroundings = ray, surroundings
        self._actor = ray.remote(**options)(Caller).remote()

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future:
        call = cloudpickle.dumps((function, arguments))
        return self._actor.call.remote(self._surroundings, call).future()

    def close(self) -> None:
        self._ray.kill(self._actor)


def _call(surroundings: tuple[Path, list[str]], call: bytes) -> Any:
    """The call is unpacked only once the user's own modules can be found."""
    folder, path = surroundings
    if not folder.is_dir():
        raise InputError(f"{socket.gethostname()} has no {folder}: the cluster must share it.")
    os.chdir(folder)
    sys.path += [entry for entry in path if entry not in sys.path]
    function, arguments = cloudpickle.loads(call)
    return function(*arguments)


def _refuse_unless_listening(address: str) -> None:
    """Ray itself would go on trying for minutes."""
    if address == "auto":
        return
    host, _, port = address.rpartition("/")[2].rpartition(":")
    if not (host and port.isdigit()):
        raise InputError(f"--ray takes the head's HOST:PORT, or auto, not {address!r}.")
    try:
        socket.create_connection((host.strip("[]"), int(port)), ANSWER_SECONDS).close()
    except (OSError, OverflowError) as error:
        raise InputError(f"No Ray cluster answers at {address}: {error}.") from None
