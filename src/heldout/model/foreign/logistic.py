"""The penalty of ``LogisticRegression``, which scikit-learn's versions name differently.

Its strength is 1 / ``C`` up to 1.9, and ``alpha`` from 1.10, where ``C`` is deprecated. Its kind is
``penalty`` in 1.7, and ``l1_ratio`` from 1.8.
"""

from numbers import Real
from typing import Any

from sklearn.linear_model import LogisticRegression

DEPRECATED = "deprecated"
"""What scikit-learn gives a deprecated parameter that has not been set."""
STRENGTHS = tuple(name for name in ("C", "alpha") if name in LogisticRegression().get_params())


def penalty_of(logistic: Any) -> float:
    """Return the strength of the penalty, which is 0 for none."""
    if getattr(logistic, "penalty", DEPRECATED) is None:
        return 0.0
    return logistic.alpha if logistic.C == DEPRECATED else 1 / logistic.C


def has_lasso(logistic: Any) -> bool:
    """Tell whether any part of the penalty is on the absolute values of the coefficients."""
    kind = getattr(logistic, "penalty", DEPRECATED)
    return kind == "l1" or (kind not in ("l2", None) and bool(logistic.l1_ratio))


def with_c_as_alpha(logistic: Any) -> Any:
    """Move a valid ``C`` to ``alpha``, if the estimator has that, so that its fit does not warn."""
    if "alpha" in STRENGTHS and isinstance(logistic.C, Real) and float(logistic.C) > 0:
        logistic.set_params(C=DEPRECATED, alpha=1 / logistic.C)
    return logistic
