"""Cross-fitted models of the reward and of the logging policy."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from secondhand.errors import InputError, unknown
from secondhand.logs.encoding import Inputs

FOLDS = 3
BENDS = 48
PROPENSITY_FLOOR = 0.002  # in all, spread over the actions
_PENALTIES = np.geomspace(1e-2, 1e8, 21)
_MOST_PAIRS = 600

Model = Callable[[Inputs], np.ndarray]
"""Gives rows by actions."""
Fit = Callable[[Inputs, np.ndarray, np.ndarray, np.ndarray], Model]
"""Takes the inputs, actions, rewards and weights of some rows."""


def scrambled(keys: np.ndarray) -> np.ndarray:
    """SplitMix64's finaliser: deals rows or users out evenly, and alike in every batch."""
    bits = keys.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return bits ^ (bits >> np.uint64(31))


def user_keys(users: pl.Series, rows: np.ndarray) -> np.ndarray:
    """One integer per user. A row with no user is a user of its own."""
    if users.dtype.is_integer():
        keys = users.fill_null(0).to_numpy().astype(np.uint64)
    else:
        keys = users.cast(pl.String).hash().to_numpy()
    return np.where(users.is_null().to_numpy(), scrambled(rows), keys)


@dataclass(frozen=True)
class CrossFitted:
    """Predicts each row with a model that saw neither that row nor its user."""

    models: list[Model]

    @classmethod
    def fit(cls, fit_on: Callable[[np.ndarray], Model], keys: np.ndarray) -> "CrossFitted":
        folds = scrambled(keys) % FOLDS
        return cls([fit_on(np.flatnonzero(folds != fold)) for fold in range(FOLDS)])

    def __call__(self, inputs: Inputs, keys: np.ndarray) -> np.ndarray:
        folds = scrambled(keys) % FOLDS
        predicted = np.empty(inputs.items.shape[:2])
        for fold, model in enumerate(self.models):
            if len(rows := np.flatnonzero(folds == fold)):
                predicted[rows] = model(inputs.take(rows))
        return predicted


def cross_fit_rewards(
    model: Any,
    inputs: Inputs,
    action: np.ndarray,
    reward: np.ndarray,
    weight: np.ndarray,
    keys: np.ndarray,
) -> CrossFitted:
    """`model` is "ridge" (the default), "boosted", or a scikit-learn regressor."""
    fit = _fitter(model)

    def fit_on(rows: np.ndarray) -> Model:
        if len(rows) < 10:
            constant = reward[rows].mean() if len(rows) else 0.0
            return lambda new: np.full(new.items.shape[:2], constant)
        fitted = fit(inputs.take(rows), action[rows], reward[rows], weight[rows])
        low, high = reward[rows].min(), reward[rows].max()
        return lambda new: fitted(new).clip(low, high)

    return CrossFitted.fit(fit_on, keys)


def cross_fit_logging(inputs: Inputs, action: np.ndarray, keys: np.ndarray) -> CrossFitted:
    from sklearn.linear_model import LogisticRegression

    actions = inputs.items.shape[1]

    def design(rows: Inputs) -> np.ndarray:
        flat = rows.items.reshape(len(rows.items), -1)
        return np.hstack([_Expansion(rows.context.shape[1], scale=0.2)(rows.context), flat])

    def fit_on(rows: np.ndarray) -> Model:
        if len(np.unique(action[rows])) < 2:
            raise InputError("Propensities cannot be estimated from a log of so few actions.")
        classifier = LogisticRegression(C=0.3, max_iter=300, tol=1e-3)
        classifier.fit(design(inputs.take(rows)), action[rows])

        def predict(new: Inputs) -> np.ndarray:
            probabilities = np.full(new.items.shape[:2], PROPENSITY_FLOOR / actions)
            probabilities[:, classifier.classes_] += classifier.predict_proba(design(new))
            return probabilities

        return predict

    return CrossFitted.fit(fit_on, keys)


def _fitter(model: Any) -> Fit:
    if model is None or model == "ridge":
        return _fit_ridge
    if model == "boosted":
        from sklearn.ensemble import HistGradientBoostingRegressor

        model = HistGradientBoostingRegressor(early_stopping=True, random_state=0)
    if not (hasattr(model, "fit") and hasattr(model, "predict")):
        raise unknown("reward model", str(model), ["ridge", "boosted"])
    return lambda *data: _fit_regressor(model, *data)


def _fit_regressor(
    regressor: Any, inputs: Inputs, action: np.ndarray, reward: np.ndarray, weight: np.ndarray
) -> Model:
    from sklearn.base import clone, is_classifier
    from sklearn.utils.validation import has_fit_parameter

    if is_classifier(regressor):
        raise InputError("The reward model must be a regressor, even for rewards of 0 and 1.")
    every = np.arange(inputs.items.shape[1])

    def design(rows: Inputs, taken: np.ndarray) -> np.ndarray:
        own = rows.items[np.arange(len(taken)), taken]
        return np.hstack([rows.context, own, taken[:, None] == every])

    weights = {"sample_weight": weight} if has_fit_parameter(regressor, "sample_weight") else {}
    fitted = clone(regressor).fit(design(inputs, action), reward, **weights)
    return lambda new: np.column_stack(
        [fitted.predict(design(new, np.full(len(new.items), one))) for one in every]
    )


class _Expansion:
    """A constant, the context, and hinges along random directions that mix a few features each."""

    def __init__(self, width: int, scale: float = 1.0) -> None:
        random = np.random.default_rng(0)
        bends = min(BENDS, 8 * width)
        self._directions = np.zeros((width, bends), np.float32)
        for bend in range(bends):
            mixed = random.choice(width, min(1 + bend % 3, width), replace=False)
            self._directions[mixed, bend] = random.choice([-scale, scale], len(mixed))
        self._knots = scale * random.uniform(-0.5, 1, bends).astype(np.float32)

    def __call__(self, context: np.ndarray) -> np.ndarray:
        hinges = np.maximum(context @ self._directions - self._knots, 0)
        return np.hstack([np.ones((len(context), 1), np.float32), context, hinges])


def _fit_ridge(inputs: Inputs, action: np.ndarray, reward: np.ndarray, weight: np.ndarray) -> Model:
    """Ridge regressions in stages, from what all actions share to what is particular to each.

    Every stage fits what the last left over and picks its own penalty, so a small log gets little
    more than action means. Predicting all actions is one matrix product.
    """
    (_, actions, item_width), width = inputs.items.shape, inputs.context.shape[1]
    expand = _Expansion(width)
    paired = min(1 + width, max(_MOST_PAIRS // max(item_width, 1), 1))
    root = np.sqrt(weight / weight.mean())
    basis = expand(inputs.context) * root[:, None]
    mean = np.average(reward, weights=weight)
    left = (reward - mean) * root
    own = inputs.items[np.arange(len(action)), action]
    pairs = (basis[:, :paired, None] * own[:, None]).reshape(len(own), -1)

    pairing = _ridge(pairs, left).reshape(paired, item_width)
    left = left - pairs @ pairing.ravel()
    coefficients = np.zeros((basis.shape[1], actions))
    together = [np.arange(len(action))]
    apart = np.split(np.argsort(action), np.cumsum(np.bincount(action, minlength=actions))[:-1])
    for columns, groups in ((1 + width, together), (1, apart), (1 + width, apart), (None, apart)):
        step = _ridge_by_group(basis[:, :columns], left, groups)
        coefficients[:columns] += step
        per_row = step.T[action] if groups is apart else step.T
        left = left - (basis[:, :columns] * per_row).sum(1)

    def predict(new: Inputs) -> np.ndarray:
        features = expand(new.context)
        predicted = mean + features @ coefficients
        if item_width:
            predicted += np.einsum("rf,raf->ra", features[:, :paired] @ pairing, new.items)
        return predicted

    return predict


def _ridge(design: np.ndarray, target: np.ndarray) -> np.ndarray:
    return _ridge_by_group(design, target, [np.arange(len(target))])[:, 0]


def _ridge_by_group(design: np.ndarray, target: np.ndarray, groups: list[np.ndarray]) -> np.ndarray:
    """A column of coefficients per group, under one penalty from generalised cross-validation."""
    solved = [_spectrum(design[rows], target[rows]) for rows in groups]
    values = np.concatenate([values for values, _, _ in solved])[:, None]
    loads = np.concatenate([loads for _, _, loads in solved])[:, None]
    explained = (loads**2 * (values + 2 * _PENALTIES) / (values + _PENALTIES) ** 2).sum(0)
    freedom = len(target) - 1.4 * (values / (values + _PENALTIES)).sum(0)  # 1.4: GCV overfits
    score = (target @ target - explained) / np.maximum(freedom, 1e-9) ** 2
    penalty = _PENALTIES[np.argmin(np.where(freedom > 1, score, np.inf))]
    return np.column_stack([axes @ (loads / (values + penalty)) for values, axes, loads in solved])


def _spectrum(design: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Eigenvalues and axes of the design's Gram matrix, and the target's load on each axis."""
    if len(design) >= design.shape[1]:
        values, axes = np.linalg.eigh(design.T @ design)
    else:  # fewer rows than features: the smaller Gram matrix has the same spectrum
        values, row_axes = np.linalg.eigh(design @ design.T)
        axes = design.T @ row_axes / np.sqrt(np.maximum(values, 1e-9))
    return np.maximum(values, 0), axes, axes.T @ (design.T @ target)
