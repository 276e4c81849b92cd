"""The gridworld of Rabinowitz et al. (2018), and scripted agents to live in it."""

from secondhand.tasks.gridworld.task import Gridworld

__all__ = ["Gridworld"]
