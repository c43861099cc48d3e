"""Checked problems, the paths that solve them, and their certificates."""

from .stages import follow

__all__ = ["follow"]
