"""The progress bar of long runs."""

import sys
import time
from typing import Any, Self

from .threads import stop_if_cancelled

_DELAY_SECONDS = 2.0


class Progress:
    """A tqdm bar that appears, and is built, only once a run has lasted a while.

    Building one takes longer than a small path does.
    """

    def __init__(self, enabled: bool, description: str, unit: str, total: int | None = None):
        self._options = {"desc": description, "unit": f" {unit}", "total": total, "leave": False}
        self._due = time.monotonic() + _DELAY_SECONDS if enabled and _is_watched() else float("inf")
        self._bar: Any = None

    def show(self, done: int, **figures: float) -> None:
        """Report the count so far, and any figures to print beside it."""
        stop_if_cancelled()
        if time.monotonic() < self._due:
            return
        if self._bar is None:
            from tqdm import tqdm

            # tqdm's monitor thread would outlive the bar.
            unmonitored = type("Bar", (tqdm,), {"monitor_interval": 0})
            self._bar = unmonitored(initial=done, miniters=0, **self._options)
        self._bar.set_postfix(figures, refresh=False)
        self._bar.update(done - self._bar.n)

    def __enter__(self) -> Self:
        stop_if_cancelled()  # a short run may never show
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()


def _is_watched() -> bool:
    """Whether errors go to a terminal or a notebook, and not to a log or nowhere."""
    is_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    return is_notebook or getattr(sys.stderr, "isatty", bool)()


SILENT = Progress(False, "", "")
