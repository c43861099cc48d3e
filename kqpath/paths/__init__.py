"""Checked problems, the paths that solve them, and their certificates."""
