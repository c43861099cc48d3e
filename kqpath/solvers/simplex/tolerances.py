"""The simplex's tolerances, many of them shares of the promised duality gap.

They were set on tied, nearly singular and badly scaled random problems, as in the tests.
"""

from ...compiled.vectors import EPSILON

# Shares of the promised gap

MEASURED_GAP = 0.5  # no point is logged beyond it; the rest is for whoever checks the point
GAP_FROM_CORRELATIONS = 0.4  # their errors, times s
# Rows on the wrong side of the curve. Where y is flat, the exact fit oscillates about it with an
# amplitude that decays geometrically, and a basis that follows it down to rounding is singular.
# Set on Matern paths of binary, count and mostly zero y, which begin to fail below a tenth of this.
GAP_FROM_OVERSHOOT = 0.3
GAP_FROM_DRIFT = 0.05  # beyond it, the correlations are recomputed
GAP_AT_ZERO = 0.1  # from treating the correlations as 0 at lam = 0
GAP_FROM_DIRECTION = 1e-2  # errors in d correlation / d lam cost s * lam times as much
GAP_FROM_PACKING = 1e-2  # the rounding of a long path's stored coefficients and duals
GAP_PER_STEP = 1e-3  # ties, and error in the primal direction
NEGLIGIBLE_GAP = 1e-4  # merging breakpoints, and logging tiny coefficients as 0
GAP_FROM_EXTENSION = 0.4  # from extending the last fit to larger budgets

# Relative residuals of a direction

ROUNDING = 2 * EPSILON  # refinement can always reach it
SUM_ROUNDING = 8 * ROUNDING  # long sums can leave this much, which no refinement removes
ACCURACY = 1e-13  # it must reach this, unless the gap asks for less
REFINEMENTS_BEFORE_INVERTING, REFINEMENTS = 3, 6

# The dual step

# The duals' absolute values sum to at most 1, so a correlation is known to about this much.
CORRELATION_ROUNDING = EPSILON / 4
# Below this lam is rounding, and the loss cannot fall by the promised gap before precision ends.
SMALLEST_LAM = 2 * EPSILON
# All duals reach 0 with the quantile, which is 1 less thousands of rounded steps. An event below
# this is one of those arrivals.
SMALLEST_QUANTILE = 1e-13
# While ties hold s at 0, the gap is 0 even for infeasible duals. So as a check of its own, no
# correlation may exceed lam by more than this share of it, plus rounding.
MOST_EXCESS = 1e-3
# One step raises s by at most loss / lam. Errors that are found while lam is still this many
# times larger have time to shrink with it.
LOOKAHEAD = 30

# The primal step

STEP_MARGIN = 2  # a step may be this many times as long as the last ones
CUT_ROUNDING = 1e-10  # a step that is cut short lands this near its limit, relative to it
SAFE_RATE = 1e-7  # a rate above this share of the direction's size is a pivot, on any basis
SMALL_AMPLIFICATION = 4  # a rate that is noise, but magnified by less, is simply ignored
MOST_CORRECTIONS = 30  # of one direction; after these, the small pivot is taken
# Among ties, the perturbation picks from the rates above this share of the direction's size, or
# else the fastest wins. Set on tied y: lower breaks Matern paths, and higher slows Gaussian ones.
TIED_RATE = 1e-4

# Ties

# A residual within such a share of a typical one is 0. Many ties among nearly equal rows can lead
# to a singular basis, so each further attempt at a path makes other choices among them.
TIES = (1e-12, 1e-9, 1e-12, 1e-10, 1e-8, 1e-14)
RETRIED_FALL = 1e-3  # a stall is slow, so it is tried again only if the loss could fall by this
NEGLIGIBLE = 1e-12  # steps this short beside s, and coefficients as small, are rounded zeros
# Pivots without progress, after which: the ratio test picks among ties at random; the dual step
# rejects pivots that may be noise; and the random pick also overrides the symbolic perturbation.
STALL_BEFORE_JITTER, STALL_BEFORE_NOISE_TEST, STALL_BEFORE_RANDOM = 20, 100, 500
# Divided by max_stall, the relative change in s or lam that counts as progress. Pivots on noise
# can go round for ever while lam creeps down.
PROGRESS = 5.0

# The end

SMALL_LOSS = 1e-9  # below this share of its scale, the running loss cannot tell a perfect fit
ROUNDED_RESIDUAL = 1e-13  # as a share of the sum of the fit's absolute terms
# Evaluating a fit rounds by about EPSILON * s. A path ends where that is the first of these
# shares of that gap, or up to the second if it must to reach PROMISED_BUDGET: a mean over many
# rows rounds by several times less than its worst row.
USUAL_ROUNDING, MOST_ROUNDING = 1 / 8, 1.5
ONE_ROW_ROUNDING = 0.35  # the second, times the root of the effective number of rows
PROMISED_BUDGET = 1.001e6  # standard deviations of y
