"""`linear` and `monotonic_cst`, checked against the user's columns."""

import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._types import Floats, Ints
from .features import Features, Table
from .settings import Settings

# A column is a combination of others if they leave less than this share of its spread.
_COLLINEAR = 1e-7


def feature_indices(chosen: Any, names: list[str], argument: str) -> list[int]:
    """The positions of one or more features, each given by its name or its position."""
    index: dict[Any, int] = {key: i for i, name in enumerate(names) for key in (i, name)}
    wanted = list(chosen) if np.iterable(chosen) and not isinstance(chosen, str) else [chosen]
    for feature in wanted:
        is_key = isinstance(feature, str | numbers.Integral) and not isinstance(feature, bool)
        if not is_key or feature not in index:
            shown = ", ".join(names[:20]) + (", ..." if len(names) > 20 else "")
            raise ValueError(
                f"{argument} must be among the columns of X ({shown}), or their positions, "
                f"not {feature!r}"
            )
    return list(dict.fromkeys(index[feature] for feature in wanted))


def checked_constraints(
    linear: Any, monotonic_cst: Any, table: Table, settings: Settings
) -> tuple[list[int], Ints]:
    """The linear features, and each feature's direction: 1, -1, or 0 if it is free."""
    chosen = [] if linear is None else feature_indices(linear, table.names, "linear")
    directions = _directions(monotonic_cst, table.names)
    for index in np.flatnonzero(directions):
        if table.kinds[index] == "factor":
            raise ValueError(
                f"monotonic_cst names {table.names[index]!r}, which holds text or categories; "
                "code its levels as numbers, in their order"
            )
    for argument, used in (("linear", len(chosen)), ("monotonic_cst", directions.any())):
        if used and (settings.penalty == "squared_norm" or settings.kernel == "precomputed"):
            raise ValueError(
                f"{argument} needs the L1 penalty and the features themselves, so it cannot go "
                'with penalty="squared_norm" or kernel="precomputed"'
            )
    return chosen, directions


def check_identified(features: Features, linear: list[int], X: Floats, weights: Floats) -> None:
    """Refuse linear features whose coefficients the data cannot tell."""
    for index in linear:
        if not np.ptp(X[:, features.owner == index][weights > 0], axis=0).any():
            raise ValueError(f"linear names {features.names[index]!r}, which is constant")
    if not len(columns := features.columns_of(linear)):
        return
    matrix = X[:, columns][weights > 0]
    matrix = (matrix - matrix.mean(axis=0)) / matrix.std(axis=0)
    _, sizes, directions = np.linalg.svd(np.linalg.qr(matrix, mode="r"))
    null = directions[np.count_nonzero(sizes > _COLLINEAR * sizes[0]) :]
    if len(null):
        involved = columns[np.abs(null).max(axis=0) > np.sqrt(_COLLINEAR)]
        names = sorted(features.column_names[column] for column in involved)
        raise ValueError(f"the linear columns {names} are collinear; leave one of them out")


def _directions(monotonic_cst: Any, names: list[str]) -> Ints:
    directions = np.zeros(len(names), dtype=np.int64)
    if monotonic_cst is None:
        return directions
    if isinstance(monotonic_cst, Mapping):
        places = feature_indices(monotonic_cst, names, "monotonic_cst")
        values = list(monotonic_cst.values())
    else:
        places, values = list(range(len(names))), np.ravel(monotonic_cst).tolist()
    if len(values) != len(places) or any(value not in (-1, 0, 1) for value in values):
        raise ValueError(
            f"monotonic_cst must be -1, 0 or 1 for each of the {len(names)} features, or a dict "
            f"of those by name, not {monotonic_cst!r}"
        )
    directions[places] = values
    return directions
