"""Exact solution paths for kernel quantile regression."""

__version__ = "0.1.0"
