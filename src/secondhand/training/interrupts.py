"""Turning Ctrl-C and SIGTERM into a request to stop at the next safe moment."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def stop_requests() -> Iterator[threading.Event]:
    """The first signal sets the event. A second one interrupts at once."""
    requested = threading.Event()

    def on_signal(*_: object) -> None:
        if requested.is_set():
            raise KeyboardInterrupt
        requested.set()

    in_main_thread = threading.current_thread() is threading.main_thread()
    signals = (signal.SIGINT, signal.SIGTERM) if in_main_thread else ()
    handlers = {number: signal.signal(number, on_signal) for number in signals}
    try:
        yield requested
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
