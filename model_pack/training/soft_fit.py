"""Logistic regression on soft targets."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.linear_model import LogisticRegression


def fit_soft(
    matrix: Any, targets: Sequence[float], weights: Sequence[float], strength: float
) -> tuple[NDArray[np.float64], float]:
    """The columns' weights and the bias. A soft target is the same row twice, once with each label."""
    rows, yes = sparse.csr_matrix(matrix), np.multiply(targets, weights)
    labels = np.repeat([1, 0], len(targets))
    shares = np.concatenate([yes, np.subtract(weights, yes)])
    used = shares > 0
    model = LogisticRegression(C=strength, solver="liblinear", intercept_scaling=5, random_state=0)
    model.fit(sparse.vstack([rows, rows], "csr")[used], labels[used], shares[used])
    return model.coef_[0], float(model.intercept_[0])
