"""Simulated examples with known quantiles, and two small real data sets."""

from .real import Dataset, load_co2, load_engel
from .simulated import NOISES, Sample, example1, example2, example3

__all__ = [
    "NOISES",
    "Dataset",
    "Sample",
    "example1",
    "example2",
    "example3",
    "load_co2",
    "load_engel",
]
