"""Why a path ended, and the accuracy that it keeps until then."""

from enum import IntEnum, StrEnum

PROMISED_GAP = 1e-7
"""Largest duality gap of any returned point, relative to the best constant's loss."""

DEFAULT_MAX_MEMORY = 2 * 2**30
"""Bytes that a path and its solver may hold."""


def largest_basis(max_df: float) -> float:
    """The basis at which max_df also ends a path: tied rows cost time, but add nothing to df."""
    return 2 * max_df + 16


class Status(StrEnum):
    """The reason that a path ends where it does."""

    COMPLETE = "complete"
    MAX_DF = "max_df"
    MAX_S = "max_s"
    MIN_LAM = "min_lam"
    MAX_MEMORY = "max_memory"
    PRECISION = "precision"
    STALLED = "stalled"
    BREAKDOWN = "breakdown"

    @property
    def is_failure(self) -> bool:
        """Whether the solver ended before the normal end of float64."""
        return self in (Status.STALLED, Status.BREAKDOWN)

    @property
    def is_cut_short(self) -> bool:
        """Whether the path is shorter than was asked for, and than float64 allows."""
        return self.is_failure or self == Status.MAX_MEMORY

    @property
    def explanation(self) -> str:
        """The reason in words, with the way to go further where there is one."""
        return {
            Status.COMPLETE: "the loss can fall no further",
            Status.MAX_DF: "it reached max_df; raise max_df, or pass max_df=None, to go further",
            Status.MAX_S: "it reached max_s; raise max_s to go further",
            Status.MIN_LAM: "it reached min_lam; lower min_lam to go further",
            Status.MAX_MEMORY: "it reached max_memory; raise max_memory to go further",
            Status.PRECISION: "float64 precision cannot certify a fit beyond that point",
            Status.STALLED: "the solver stalled among ties; round X to its real precision",
            Status.BREAKDOWN: "the solver broke down on nearly equal columns",
        }[self]


class Outcome(IntEnum):
    """Why a jitted loop came back to Python."""

    # After a step
    RUNNING = 0
    COMPLETE = 1
    MAX_DF = 2
    MAX_S = 3
    MIN_LAM = 4
    FLOOR = 5
    PRECISION = 6
    STALLED = 7
    SMALL_LOSS = 8
    # In place of one
    STALE_INVERSE = 9
    BREAKDOWN = 10
    NEEDS_LINE = 11
    NEEDS_ROOM = 12
    ROWS_EXPIRED = 13
    COLUMNS_EXPIRED = 14
    DRIFTED = 15
    MAX_MEMORY = 16
    NEEDS_END_CHECK = 17
    INDEFINITE = 18
