"""The default model of a version 3 file, as the records of today's schema."""

from dataclasses import asdict

import numpy as np

from .._types import Floats
from ..estimator.learned.model.wild import WildValues
from ..estimator.learned.terms.curves import Curve
from .archive import Record


class DetrendedCurve(Curve):
    """A date's curve. It left the straight part to a line, and drifted from that twice as fast."""

    @property
    def spectrum(self) -> Floats:
        return super().spectrum * (self.waves > 1)[:, None]

    def drift(self, X: Floats, coef: Floats, squares: Floats) -> Floats:
        return 2 * super().drift(X, coef, squares)


def migrated(record: Record) -> Record:
    """Levels were numbered in order, and only the scale's last term held its warp.

    Wild values stayed among the residuals, and a date was a line and a curve.
    """
    location, scale = (
        record[name] | {"regression": _migrated_regression(record[name]["regression"])}
        for name in ("location", "scale")
    )
    location["is_geometric"] = True
    scale |= {"narrowest": 0.0, "reach": 0.0, "factor_ahead": 1.0}
    scale["center_warp"] = scale["regression"]["formula"]["terms"][-1]["warp"]
    counts = (len(hashes) - 1 for hashes in record["inputs"]["hashes"])
    levels = [np.append(np.arange(count), [count + 1, count]) for count in counts]
    inputs = record["inputs"] | {"levels": levels, "stamps": np.empty((0, 3), np.int64)}
    wild = asdict(WildValues.none())
    monotone = record["monotone"] and record["monotone"] | {"is_sorted": True}
    parts = {"inputs": inputs, "location": location, "scale": scale, "monotone": monotone}
    return record | parts | {"wild": wild}


def _migrated_regression(record: Record) -> Record:
    """Variances had names such as "joint", "shared line", "rough 3" and "season 1 365.2425 4"."""
    variances = []
    for name, size in record["variances"].items():
        kind, *rest = name.removeprefix("shared ").split()
        key = {"kind": kind, "input": int(rest[0]) if rest else None, "variant": " ".join(rest[1:])}
        variances.append(key | {"size": size})
    terms = [{"is_exact": False} | term for term in record["formula"]["terms"]]
    for term in terms:
        term["part"] = "detrended_curve" if term.get("first") == 2 else term["part"]
    formula = record["formula"] | {"terms": terms, "processes": []}
    return record | {"variances": variances, "formula": formula, "node_weights": []}
