"""The memory limit and the size limit, in a process that the system holds to a cap."""

import resource
import warnings

from ..measure import duration, peak_bytes, timed
from ..problems import EXAMPLE_1, EXAMPLE_2
from .runs import load_compiled_code

ADDRESS_SPACE, CPU_SECONDS = 8 * 2**30, 300


def _apply_caps() -> None:
    load_compiled_code()
    resource.setrlimit(resource.RLIMIT_AS, (ADDRESS_SPACE, ADDRESS_SPACE))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))


def whole_path(n: int) -> list[str]:
    """A path to interpolation that cannot fit in the default max_memory."""
    _apply_caps()
    sample = EXAMPLE_1.draw(n)
    with warnings.catch_warnings(record=True) as caught:
        seconds, path = timed(lambda: EXAMPLE_1.follow(sample, max_df=None))
    assert (path.status, len(caught)) == ("max_memory", 1)
    outcome = f'"max_memory" and a warning, {len(path):,} breakpoints kept, df {path.df[-1]:,}'
    return [f"Example 1, n = {n:,}, no limit on df", outcome, *_cost(seconds)]


def too_large(n: int) -> list[str]:
    _apply_caps()
    sample = EXAMPLE_2.draw(n)

    def refusal() -> str:
        try:
            EXAMPLE_2.follow(sample)
        except ValueError as error:
            return str(error)
        raise AssertionError("the input was accepted")

    seconds, message = timed(refusal)
    assert "centers" in message
    return [f"n = {n:,}, every row a centre", "refused, naming `centers`", *_cost(seconds)]


def _cost(seconds: float) -> list[str]:
    return [duration(seconds), f"{peak_bytes() / 1e6:,.0f} MB"]
