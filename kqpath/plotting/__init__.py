"""Pictures of paths, criteria and fits. Each takes or makes axes, and returns them."""

from .fits import plot_fit
from .paths import plot_criterion, plot_path
from .process import plot_process

__all__ = ["plot_criterion", "plot_fit", "plot_path", "plot_process"]
