"""Logs of episodes, in which an action changes what comes next."""
