"""Where to start again once rounding has stopped a path before its normal end."""

from collections.abc import Callable

from .driver import Driver, RestartPoint
from .tolerances import TIES

_ATTEMPTS_FROM_ONE_POINT = 3


class Restarts:
    """Attempts from a little before the failure, and then from the start of the path.

    Most failures are chance: a fresh inverse and other choices among ties get past them. `fresh`
    makes the driver of a numbered attempt from the start.
    """

    def __init__(self, fresh: Callable[[int], Driver]):
        self._fresh, self._n_fresh = fresh, 0
        self._point: RestartPoint | None = None
        self._n_from_point = 0

    def first(self) -> Driver:
        return self._fresh(0)

    def after(self, furthest: Driver) -> Driver | None:
        """The next attempt, if any is left, given the failed one that came furthest."""
        if furthest.restart_point is not self._point:
            self._point, self._n_from_point = furthest.restart_point, 0
        if self._point and self._n_from_point < _ATTEMPTS_FROM_ONE_POINT:
            self._n_from_point += 1
            return furthest.restarted(self._n_from_point - 1)
        self._n_fresh += 1
        return self._fresh(self._n_fresh) if self._n_fresh < len(TIES) else None
