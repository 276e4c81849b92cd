import json
import logging
from dataclasses import dataclass

import pytest
from hypothesis import settings

from secondhand.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@dataclass
class Printed:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    @property
    def refusal(self):
        """The message of a command that refused its input."""
        assert (self.status, self.out) == (2, "")
        assert "Traceback" not in self.err
        return self.err


@pytest.fixture
def command(capsys):
    """Run `secondhand ...` in this process."""

    def run(*words):
        capsys.readouterr()
        try:
            status = main([str(word) for word in words])
        except SystemExit as stop:
            status = stop.code
        return Printed(status, *capsys.readouterr())

    logger = logging.getLogger("secondhand")
    yield run
    logger.handlers, logger.propagate = [], True  # as the command found them
