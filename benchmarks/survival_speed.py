"""One fit of a survival forest and of boosting, and concordance, beside scikit-survival's."""

import numpy as np
from measuring import cpu_seconds, table
from sksurv.ensemble import GradientBoostingSurvivalAnalysis, RandomSurvivalForest
from sksurv.metrics import concordance_index_censored
from sksurv.util import Surv

import heldout
from heldout.data.dataset import read_dataset
from heldout.fitting.assembly import assemble
from heldout.learners.preparation.training import Training

HORIZON = 1.0
PEERS = {
    "forest": RandomSurvivalForest(n_estimators=100, min_samples_leaf=15, random_state=0),
    "boosting": GradientBoostingSurvivalAnalysis(random_state=0),
}


def cohort(rows, seed=0):
    """Eight columns, of which three bear on the hazard. Times are whole days of a year."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 8))
    hazard = np.exp(0.7 * X[:, 0] + 0.5 * np.abs(X[:, 1]) + 0.4 * X[:, 0] * X[:, 2] - 1)
    ends, leaves = rng.exponential(1 / hazard), rng.uniform(0, 3, rows)
    return X, np.ceil(365 * np.minimum(ends, leaves)) / 365, ends <= leaves, hazard


def fit_row(name):
    (X, time, event, _), (new, new_time, new_event, _) = cohort(3_000), cohort(5_000, seed=1)

    def fit():
        data, _ = read_dataset(X, time, event=event, horizon=HORIZON)
        return assemble(name, data).fit(Training(data, np.arange(len(data))), 0)

    fit()  # loads the compiled kernels
    ours, model = cpu_seconds(fit)
    peer, fitted = cpu_seconds(PEERS[name].fit, X, Surv.from_arrays(event, time), runs=1)
    risks = model.predict(new, model.target).pred, fitted.predict(new)
    scores = (concordance_index_censored(new_event, new_time, risk)[0] for risk in risks)
    return (
        name,
        f"{ours:.3g} s",
        f"{peer:.3g} s",
        f"{peer / ours:.3g}",
        *(f"{c:.3f}" for c in scores),
    )


def concordance_row(rows):
    _, time, event, hazard = cohort(rows)

    def score():
        return heldout.score(time, y_score=hazard, event=event, horizon=HORIZON).selected

    ours, _ = cpu_seconds(score, runs=1)
    if rows > 50_000:  # the peer's time grows with the square of the rows
        return f"{rows:,}", f"{ours:.3g} s", ""
    peer, _ = cpu_seconds(concordance_index_censored, event, time, hazard, runs=1)
    return f"{rows:,}", f"{ours:.3g} s", f"{peer:.3g} s"


def main():
    header = ["3,000 rows", "heldout", "scikit-survival", "times less CPU", "C", "the peer's C"]
    table(header, map(fit_row, PEERS))
    header = ["rows", "concordance with its interval", "scikit-survival, with none"]
    table(header, map(concordance_row, (30_000, 1_000_000)))


if __name__ == "__main__":
    main()
