"""`linear` and `monotonic_cst`, checked against the user's columns."""

from typing import Any

import numpy as np

from .. import validation
from .._types import Floats, Ints
from ..columns.terms import Dictionary, Term
from ..frames import Encoding, Schema
from ..paths.arguments import refuse_collinear
from ..paths.problem import Problem
from .settings import Settings


def feature_indices(chosen: Any, names: list[str], argument: str) -> list[int]:
    """The positions of one or more features, each given by its name or its position."""
    return validation.as_features(chosen, argument, names, len(names)).tolist()


def checked_constraints(
    linear: Any, monotonic_cst: Any, schema: Schema, settings: Settings
) -> tuple[list[int], Ints]:
    """The linear features, and each feature's direction: 1, -1, or 0 if it is free."""
    chosen = [] if linear is None else feature_indices(linear, schema.names, "linear")
    directions = _directions(monotonic_cst, schema.names)
    for index in np.flatnonzero(directions):
        if schema.kinds[index] == "factor":
            raise ValueError(
                f"monotonic_cst names {schema.names[index]!r}, which holds text or categories; "
                "code its levels as numbers, in their order"
            )
    for argument, used in (("linear", len(chosen)), ("monotonic_cst", directions.any())):
        if used and (settings.penalty == "squared_norm" or settings.kernel == "precomputed"):
            raise ValueError(
                f"{argument} needs the L1 penalty and the features themselves, so it cannot go "
                'with penalty="squared_norm" or kernel="precomputed"'
            )
    return chosen, directions


def encoded_constraints(
    encoding: Encoding, X: Floats, weights: Floats, linear: list[int], directions: Ints
) -> tuple[Ints, Ints]:
    """The linear columns of the encoding's matrix X, and each column's direction.

    Refuses linear features whose coefficients the data cannot tell.
    """
    for index in linear:
        if not np.ptp(X[:, encoding.owner == index][weights > 0], axis=0).any():
            raise ValueError(f"linear names {encoding.names[index]!r}, which is constant")
    if count := len(columns := encoding.columns_of(linear)):
        names = tuple(encoding.column_names[column] for column in columns)
        problem = Problem(
            X[:, columns],
            0 * weights,
            weights,
            quantile=0.5,
            free_intercept=True,
            dictionary=Dictionary((Term.linear(np.arange(count)),)),
            candidates=np.arange(count),
            feature_names=names,
            prices=np.zeros((2, count)),
        )
        refuse_collinear(problem)
    return columns, directions[encoding.owner] * ~encoding.categorical


def _directions(monotonic_cst: Any, names: list[str]) -> Ints:
    directions = np.zeros(len(names), dtype=np.int64)
    if monotonic_cst is None:
        return directions
    if (named := validation.by_name(monotonic_cst)) is not None:
        places = feature_indices(list(named), names, "monotonic_cst")
        values = list(named.values())
    else:
        places, values = list(range(len(names))), np.ravel(monotonic_cst).tolist()
    if len(values) != len(places) or any(value not in (-1, 0, 1) for value in values):
        raise ValueError(
            f"monotonic_cst must be -1, 0 or 1 for each of the {len(names)} features, or a dict "
            f"of those by name, not {monotonic_cst!r}"
        )
    directions[places] = values
    return directions
