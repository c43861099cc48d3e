"""Pictures of paths, criteria and fits. Each takes or makes axes, and returns them."""

from .cross_validation import plot_cross_validation
from .fits import plot_fit
from .paths import plot_criterion, plot_path
from .process import plot_process

__all__ = ["plot_criterion", "plot_cross_validation", "plot_fit", "plot_path", "plot_process"]
