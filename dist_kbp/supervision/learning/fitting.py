"""Fitting a learned slot's scorers."""

import numpy as np
from scipy.optimize import minimize

from dist_kbp.models.learned.features import Features
from dist_kbp.models.learned.heads import Scorer, sigmoid
from dist_kbp.models.learned.reading import Reading
from dist_kbp.models.pieces import Floats

_STATE_AXES, _WORD_AXES = 96, 192
# All weights have one penalty, so a larger scale lets a kind of feature count for more.
_STATE_SCALE, _WORD_SCALE, _CATEGORY_SCALE, _NUMBER_SCALE = 0.7, 0.6, 0.5, 0.8
_PENALTY, _STEPS = 2.0, 25


def _axes(vectors: Floats, count: int) -> Floats:
    """The main axes of centred vectors, scaled to give a mean squared length of 1."""
    spread, axes = np.linalg.eigh(vectors.T @ vectors / len(vectors))
    spread = np.maximum(spread[-count:], 1e-3 * spread[-1])
    # Halfway to whitening, so that the few directions that the network's own slots stretch do not decide everything.
    return np.asarray(axes[:, -count:] / spread**0.25 / np.sqrt(np.sqrt(spread).sum()), np.float32)


class Fitter:
    """Fits on the main axes of the states and of the word embeddings, and folds those into the weights."""

    def __init__(self, reading: Reading, embeddings: Floats) -> None:
        centre = reading.vectors.mean(0)
        self._states = _axes(reading.vectors - centre, _STATE_AXES) * np.float32(_STATE_SCALE)
        self._centre = centre @ self._states
        self._words = embeddings @ _axes(embeddings, _WORD_AXES) * np.float32(_WORD_SCALE)

    def see(self, reading: Reading) -> None:
        """Make this the reading that features refer to."""
        pieces = np.hstack([reading.vectors @ self._states - self._centre, self._words[reading.ids]])
        self._sums = np.zeros((len(pieces) + 1, pieces.shape[1]), np.float32)
        np.cumsum(pieces, axis=0, out=self._sums[1:])

    def __call__(self, features: Features, targets: Floats, weights: Floats, bias: float = 0) -> Scorer:
        """Logistic regression on soft targets. `bias` is added to the logits afterwards."""
        (rows, views, _), size = features.views.shape, self._sums.shape[1]
        ends = np.cumsum([views * size, features.category_count, features.numbers.shape[1]])
        table = np.zeros((rows, ends[-1]), np.float32)
        for view, (low, high) in enumerate(features.views.transpose(1, 2, 0)):
            pooled = (self._sums[high] - self._sums[low]) * features.scales[:, view, None]
            table[:, view * size : (view + 1) * size] = pooled
        table[np.arange(rows)[:, None], ends[0] + features.categories] = _CATEGORY_SCALE
        table[:, ends[1] :] = features.numbers * _NUMBER_SCALE
        centre = table.mean(0)
        table -= centre

        def loss(point: Floats) -> tuple[float, Floats]:
            own = point[:-1].astype(np.float32)
            logits = table @ own + np.float32(point[-1])
            errors = weights * (sigmoid(logits) - targets)
            value = weights @ (np.logaddexp(0, logits, dtype=np.float64) - targets * logits) + _PENALTY * own @ own / 2
            return value, np.append(errors @ table + _PENALTY * own, errors.sum()).astype(np.float64)

        found = minimize(loss, np.zeros(ends[-1] + 1), method="L-BFGS-B", jac=True, options={"maxiter": _STEPS}).x
        pooled, categories, numbers, intercept = np.split(found.astype(np.float32), ends)
        states, words = np.split(pooled.reshape(views, size).T, [self._states.shape[1]])
        # Every row has one category in each column, so the intercept can be shared among them.
        share = (intercept + bias - centre @ found[:-1].astype(np.float32)) / features.categories.shape[1]
        return Scorer(
            self._states @ states,
            self._words @ words - self._centre @ states,
            categories * np.float32(_CATEGORY_SCALE) + share,
            numbers * np.float32(_NUMBER_SCALE),
        )
