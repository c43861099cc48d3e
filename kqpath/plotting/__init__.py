"""Pictures of paths, criteria and fits. Each takes or makes axes, and returns them."""

from .fits import plot_fit
from .paths import plot_criterion, plot_path

__all__ = ["plot_criterion", "plot_fit", "plot_path"]
