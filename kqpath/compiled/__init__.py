"""Jitted building blocks that both solvers use."""
