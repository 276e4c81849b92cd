"""Logs of decisions and clicks: what another policy would have earned, and learning one."""
