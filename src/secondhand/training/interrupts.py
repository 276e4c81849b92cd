"""Turning Ctrl-C and SIGTERM into a request to stop at the next safe moment."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def stop_requests() -> Iterator[threading.Event]:
    """The first signal sets the event. A second one interrupts at once."""
    requested = threading.Event()

    def on_signal(number: int, _: object) -> None:
        if requested.is_set():
            raise KeyboardInterrupt
        requested.set()
        if number == signal.SIGINT:  # unbuffered, since the signal may have broken into a write
            os.write(2, b"\nSaving before stopping. Ctrl-C again stops at once.\n")

    in_main_thread = threading.current_thread() is threading.main_thread()
    signals = (signal.SIGINT, signal.SIGTERM) if in_main_thread else ()
    handlers = {number: signal.signal(number, on_signal) for number in signals}
    try:
        yield requested
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
