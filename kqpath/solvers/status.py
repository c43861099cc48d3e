"""Why a path ended, and the accuracy that it keeps until then."""

from enum import StrEnum

PROMISED_GAP = 1e-7
"""Largest duality gap of any returned point, relative to the best constant's loss."""

DEFAULT_MAX_MEMORY = 2 * 2**30
"""Bytes that a path and its solver may hold."""


class Status(StrEnum):
    """The reason that a path ends where it does."""

    COMPLETE = "complete"
    MAX_DF = "max_df"
    MAX_S = "max_s"
    MIN_LAM = "min_lam"
    MAX_MEMORY = "max_memory"
    PRECISION = "precision"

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
        }[self]
