import os

import gymnasium
import pytest
from seeing_tasks import PARTICLE

from secondhand import InputError


@pytest.fixture(scope="session", autouse=True)
def opengl():
    """It is a system package, which `make test` cannot install. `.ci/run` does."""
    try:
        with gymnasium.make(PARTICLE) as env:
            env.reset()
    except InputError as error:
        if os.environ.get("REQUIRE_OPENGL"):
            raise
        pytest.skip(str(error))
