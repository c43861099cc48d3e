"""The path in the quantile at a fixed lam: the same steps, with the duals' bounds moving."""

from functools import partial

import numpy as np

from ..._types import Floats
from ...columns.design import Design
from ...compiled.vectors import EPSILON, plain
from ...progress import Progress
from ..start import best_and_scale
from ..status import Outcome, Status
from ..trace import Trace
from .driver import Driver
from .program import Program
from .restarts import Restarts
from .screening.metrics import find_metrics
from .solver import unpenalised_fit

# The promised gap shrinks towards both ends, so it is set anew each time the distance to an end
# has changed by this factor.
_STAGE_RATIO = 4.0
_FEWEST_ROWS = 250  # so that the last stages lie within 0.001 of the ends


def sweep_quantiles(
    design: Design,
    y: Floats,
    weights: Floats,
    lam: float,
    prices: Floats,
    max_memory: float,
    bar: Progress,
) -> tuple[Status, Trace]:
    """The points from the quantile 1 down to 0. The arguments are as for `SimplexSolver`."""
    y, weights = plain(y), plain(weights)
    floors, scales = _stages(y, weights)
    program = Program.of(design, y, weights, 1.0, prices)
    # Towards either end the duals shrink with the loss, and so does a correlation's rounding.
    program = program._replace(
        constant=program.constant._replace(scale=scales.min()),
        dual_scale=scales.max(),
        column_means=program.design.tdot(weights),
    )
    program.check_level()
    _refuse_negligible_columns(program, design, prices, lam)
    # No correlation is above 1. A larger lam would change nothing but the steps' tolerances.
    metrics, lam = find_metrics(program.design), min(lam * program.s_unit, 2.0)

    start = unpenalised_fit(program)
    if program.slope(start.correlation) > lam:
        driver = Driver(program, start, metrics, max_memory)
        driver.limit(floor=lam)
        if (outcome := driver.run(bar)) == Outcome.MAX_MEMORY:
            raise ValueError("the path reached max_memory before its first fit; raise max_memory")
        if outcome not in (Outcome.FLOOR, Outcome.COMPLETE):
            other_remedy = "" if program.is_free[-1] else ', or pass intercept="free"'
            raise ValueError(
                f"float64 cannot certify the fits at so small a lam; raise lam{other_remedy}"
            )
        start = driver.form.evaluate(driver.state)

    def follow(driver: Driver) -> Outcome:
        for floor, scale in zip(floors, scales, strict=True):
            if floor < driver.state["quantile"]:
                driver.promise(scale)
                driver.limit(floor=floor)
                if (outcome := driver.run(bar)) != Outcome.FLOOR:
                    break
        return outcome

    metrics = metrics[0], metrics[1] and metrics[1].with_means(weights)
    restarts = Restarts(partial(Driver, program, start, metrics, max_memory, lam=lam))
    outcome = follow(best := restarts.first())
    while outcome not in (Outcome.COMPLETE, Outcome.MAX_MEMORY) and (other := restarts.after(best)):
        other_outcome = follow(other)
        if other.store.last["quantile"] < best.store.last["quantile"]:
            best, outcome = other, other_outcome
    return Status[outcome.name], best.trace()


def _refuse_negligible_columns(
    program: Program, design: Design, prices: Floats, lam: float
) -> None:
    """A column that is rounding beside the largest never joins, so lam must keep it out too."""
    negligible = EPSILON * program.largest_entry / program.s_unit
    if lam < negligible:
        sizes = design.column_sizes() / np.where(prices > 0, prices, np.inf).min(axis=0)
        if ((lam < sizes) & (sizes < negligible)).any():
            raise ValueError(
                "the penalised columns, each divided by its penalty_factor, differ in size by "
                "more than float64 can hold; rescale them, or raise lam"
            )


def _stages(y: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Falling quantiles, and the least loss of the best constant on the way to each."""
    tail = _STAGE_RATIO ** -np.arange(
        1, np.log(max(len(y), _FEWEST_ROWS)) / np.log(_STAGE_RATIO) + 2
    )
    levels = np.concatenate([1 - tail[::-1], tail])
    losses = [best_and_scale(y, level, weights)[1] for level in levels]
    # That loss is concave in the quantile.
    return np.append(levels, 0.0), np.minimum([losses[0], *losses], [*losses, losses[-1]])
