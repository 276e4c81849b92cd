import subprocess
import sys

# An editable install, or a frozen program, serves Gymnasium through a finder of its own.
FOUND_ANOTHER_WAY = """
import sys
from importlib.machinery import PathFinder

class Finder:
    def find_spec(self, name, path=None, target=None):
        if name == "gymnasium":
            spec = PathFinder.find_spec(name)
            spec.loader_state = "served"
            return spec

sys.meta_path.insert(0, Finder())
import secondhand
import gymnasium

assert gymnasium.__spec__.loader_state == "served"
gymnasium.make("secondhand/BitFlip-v0")
"""


def test_our_tasks_are_registered_whichever_finder_serves_gymnasium():
    subprocess.run([sys.executable, "-c", FOUND_ANOTHER_WAY], check=True)
