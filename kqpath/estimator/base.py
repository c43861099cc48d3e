"""What the two regressors share: their columns, their levels, and saving."""

import os
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from .. import validation
from .._types import Floats

Quantiles = float | Sequence[float] | Floats

_FITTED = ("quantiles_", "_is_single", "n_features_in_", "feature_names_in_")


class QuantileEstimator(RegressorMixin, BaseEstimator):
    _kind: ClassVar[str]  # in a file
    _fitted: ClassVar[tuple[str, ...]]  # the further attributes that a file restores

    quantiles_: Floats
    _is_single: bool

    def save(self, file: str | os.PathLike[str]) -> None:
        """Write the model, with its training data, to a file that `kqpath.load` reads."""
        from ..storage import save

        check_is_fitted(self)
        save(self._kind, self, file)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds a file's versioned content, and any attributes that others added."""
        from ..storage import encode

        saved = encode(self._kind, self)
        held = {*saved["content"]["parameters"], *_FITTED, *self._fitted}
        added = {name: value for name, value in vars(self).items() if name not in held}
        return {"saved": saved, "added": added}

    def __setstate__(self, state: dict[str, Any]) -> None:
        from ..storage import decode

        self.__dict__.update(vars(decode(state["saved"])), **state["added"])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _check_columns(self, X: ArrayLike, reset: bool) -> None:
        frame = validation.as_frame(X)  # scikit-learn does not know a RecordBatch
        X = X if frame is None else frame.to_native()
        validate_data(self, X, reset=reset, skip_check_array=True)

    def _per_quantile(self, values: Any) -> Any:
        """The only entry, if `quantile` is a number."""
        if not self._is_single:
            return values
        return values[0].item() if isinstance(values[0], np.generic) else values[0]
