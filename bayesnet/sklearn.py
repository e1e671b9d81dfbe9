"""A classifier for scikit-learn. It needs the extra `sklearn`."""

from __future__ import annotations

from collections.abc import Sequence
from decimal import Decimal
from numbers import Real
from typing import Any, Self

import numpy as np

from bayesnet.cases.arguments import whole_number
from bayesnet.cases.weights import are_shares
from bayesnet.data.dataset import BLANK, code_type
from bayesnet.extras import require
from bayesnet.inference.batch import case_posteriors
from bayesnet.learning.binning import binned, usual_count
from bayesnet.learning.columns import Column, Labelled, Reading, coded, column_of
from bayesnet.learning.learner import Asked, from_columns
from bayesnet.model.conditionals import Array
from bayesnet.model.domains import Domain, domain_of
from bayesnet.model.labels import Labels
from bayesnet.model.recipes import METHODS
from bayesnet.model.values import is_missing, name_of
from bayesnet.network import Network, engine_of
from bayesnet.progress import unwatched
from bayesnet.tabular import spare

require("sklearn", "sklearn")

from sklearn.base import BaseEstimator, ClassifierMixin  # noqa: E402
from sklearn.utils.multiclass import check_classification_targets  # noqa: E402
from sklearn.utils.validation import check_array, check_is_fitted, validate_data  # noqa: E402

_FEW_CODES = 10  # so many whole numbers get a bin each


class BayesNetClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Learns a network over the features and the class, and predicts by its exact posterior.

    `arrows` is `"naive"`, `"tree"`, `"greedy"` or `"thorough"`; `max_parents` limits the last two, which
    search. Numbers go into `bins`, and text or categories are states. A blank, or a category that `fit` did
    not see, is unobserved. After `fit`, `network_` is the Network.

    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> BayesNetClassifier().fit(X, y).predict(X[[0, 60, 120]]).tolist()
    [0, 1, 2]
    """

    def __init__(
        self,
        arrows: str = "naive",
        *,
        bins: int | None = None,
        max_parents: int | None = None,
        random_state: int = 0,
    ) -> None:
        self.arrows, self.bins, self.max_parents, self.random_state = arrows, bins, max_parents, random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        orders, label = _categories(X), str(getattr(y, "name", None) or "class")
        X, y = validate_data(self, X, y, dtype=None, ensure_all_finite=False)
        check_classification_targets(y)
        weights = None if sample_weight is None else _weights(sample_weight, len(X))
        self.classes_, classes = np.unique(y, return_inverse=True)
        if weights is not None:
            if are_shares(weights.sum(), rows := np.count_nonzero(weights)):  # as in boosting
                weights = weights * (rows / weights.sum())
            X, classes, weights = X[weights > 0], classes[weights > 0], weights[weights > 0]
        cases = len(X) if weights is None else weights.sum()
        count = usual_count(cases) if self.bins is None else whole_number(self.bins, "bins", least=2)
        names = [*map(str, getattr(self, "feature_names_in_", (f"x{n}" for n in range(X.shape[1]))))]
        found = [
            _column(name, X[:, n], weights, count, self.bins is None, orders.get(n))
            for n, name in enumerate(names)
        ]
        self._used = [n for n, own in enumerate(found) if own]
        states = tuple(map(name_of, self.classes_))
        target = Column(spare(label, names), domain_of(states), classes.astype(code_type(len(states))))
        columns = [*filter(None, found), target]
        arrows = METHODS[Labels(METHODS).position(self.arrows, "a kind of arrows")]
        is_search = arrows in ("greedy", "thorough")
        asked = Asked(
            None if is_search else arrows,
            target.name,
            arrows if is_search else None,
            max_parents=self.max_parents if is_search else None,
            seed=self.random_state if isinstance(self.random_state, int | np.integer) else 0,
        )
        counts = {own.name: max(count, len(own.domain.names)) for own in columns if own.numbers is not None}
        self.network_ = Network(*from_columns(columns, weights, asked, counts, unwatched))
        return self

    def predict_proba(self, X: Any) -> Array:
        """A row per case, with a column for each of `classes_`."""
        check_is_fitted(self)
        X, engine = (
            validate_data(self, X, dtype=None, ensure_all_finite=False, reset=False),
            engine_of(self.network_),
        )
        codes = np.empty((len(self._used), len(X)), np.int16)
        for v, column in enumerate(self._used):
            codes[v] = _codes(engine.model.variables[v].domain, X[:, column])
        return np.ascontiguousarray(
            case_posteriors(engine, tuple(range(len(codes))), codes, [len(codes)])[0].T
        )

    def predict_log_proba(self, X: Any) -> Array:
        return np.asarray(np.log(self.predict_proba(X)))

    def predict(self, X: Any) -> Array:
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])


def _weights(written: Any, rows: int) -> Array:
    weights: Array = check_array(
        np.full(rows, written) if np.isscalar(written) else written, ensure_2d=False, dtype=float
    )
    if weights.shape != (rows,) or weights.min() < 0 or not weights.any():
        raise ValueError(f"sample_weight needs {rows:,} numbers that are not negative, and not all zero.")
    return weights


def _categories(X: Any) -> dict[int, Sequence[Any]]:
    """Those of each categorical column of a pandas frame, which an array would lose."""
    kinds = enumerate(getattr(X, "dtypes", ()))
    return {n: [*kind.categories] for n, kind in kinds if hasattr(kind, "categories")}


def _numbers(cells: Array) -> Array | None:
    """The cells as floats, if they are all numbers."""
    if cells.dtype.kind in "fiu":
        return cells if cells.dtype.kind == "f" else cells.astype(float)
    if cells.dtype != object or not all(map(_is_number, cells)):
        return None
    return np.array([np.nan if is_missing(cell) else float(cell) for cell in cells])


def _is_number(cell: Any) -> bool:
    return (isinstance(cell, Real | Decimal) and not isinstance(cell, bool)) or is_missing(cell)


def _labelled(cells: Array, order: Sequence[Any] = ()) -> Labelled:
    positions = {name_of(value): code for code, value in enumerate(order)}
    codes = [
        BLANK if is_missing(cell) else positions.setdefault(name_of(cell), len(positions)) for cell in cells
    ]
    return Labelled([*positions], np.array(codes, np.int32))


def _column(
    name: str, cells: Array, weights: Array | None, count: int, may_grow: bool, order: Sequence[Any] | None
) -> Column | None:
    if order is None and (numbers := _numbers(cells)) is not None:
        finite = numbers[np.isfinite(numbers)]
        codes = len(np.unique(finite)) if may_grow and not (finite % 1).any() else 0
        domain = binned(numbers, weights, codes if count < codes <= _FEW_CODES else count)
        return Column(name, domain, coded(domain, numbers), numbers) if not np.isnan(numbers).all() else None
    kind = "" if order is None else "categories"
    reading = Reading(name, "row {}".format, weights, frozenset(), False, kind, None, count, keeps=len(cells))
    if order is not None and cells.dtype.kind == "f":  # the array has turned whole numbers into floats
        order = [*map(float, order)]
    return column_of([_labelled(cells, order or ())], reading)


def _codes(domain: Domain, cells: Array) -> Array:
    if domain.bins and (numbers := _numbers(cells)) is not None:
        return coded(domain, numbers)
    values, codes = _labelled(cells)
    return np.array([*(BLANK if (s := domain.find(own)) is None else s for own in values), BLANK]).take(codes)
