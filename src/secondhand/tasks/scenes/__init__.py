"""Cameras and randomised scenes for MuJoCo tasks. Importing any of these imports MuJoCo."""
