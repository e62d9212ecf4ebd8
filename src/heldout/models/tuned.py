"""A model that chooses its own settings inside ``fit``."""

import warnings
from typing import Any, Self

import numpy as np
from scipy.stats import rankdata
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from heldout.dataset.dataset import Dataset
from heldout.dataset.features import Features, as_features
from heldout.dataset.fit_input import draw_seed, read_fit_input
from heldout.dataset.target import Target
from heldout.errors import InputError, check_choice, describe
from heldout.fitting.estimators import fresh
from heldout.fitting.fit import fit
from heldout.fitting.predict import predict
from heldout.metrics.catalogue import find_measure
from heldout.metrics.custom import Metric
from heldout.models.information import CRITERIA, check_scorable, criterion_of
from heldout.models.tuning.candidates import Settings, configured, list_settings, richness
from heldout.models.tuning.decision import Wishes
from heldout.models.tuning.search import Trial, search, standard_error
from heldout.models.wrapper import Wrapper
from heldout.predictions import Predicted, spread_columns
from heldout.splits.choose import inner_splits


class Tuned(Wrapper):
    """Search a grid on the training rows alone, then refit the choice on all of them.

    Inside ``evaluate`` this is nested cross-validation, and declared groups, time and weights
    reach the inner splits. Settings that one fit can answer share that fit, with the scores
    of refitting; only the arbitrary choice among neighbours at equal distances may differ.

    Parameters
    ----------
    model : estimator
    grid : dict or list of dicts, optional
        As for ``GridSearchCV``. Behind ``Prepared``, steps go by their own names (``"select"``,
        ``"columns"``) and the model's parameters by ``"model__"`` and theirs.
    cv : int, scheme, splitter or list of index pairs
    metric : str or Metric
        As for ``evaluate``. Scores are never negated.
    rule : {"best", "one_se", "aic", "aicc", "bic", "mdl"}
        The best score; the simplest settings within a standard error of it; or, with no
        resampling, the lowest information criterion or description length.
    n_iter : int, optional
        Try this many random settings. The grid may then hold SciPy distributions.
    calibrate : {None, "sigmoid", "isotonic"}
    threshold : "best" or float, optional
        For two classes: call a row positive from this probability (or score) on. ``"best"`` is
        the best for the metric, or for balanced accuracy if the metric needs no labels.
    sensitivity : float, optional
        Take the highest threshold that reaches this. Calibration and thresholds are learned from
        the inner held-out predictions.
    costs : dict, optional
        ``{(actual, predicted): cost}``. Tunes by cost, and predicts the class with the least
        expected cost. A model that gives no probabilities needs ``calibrate`` or ``threshold``.
    pos_label : label, optional
    random_state : int, optional

    Attributes
    ----------
    best_params_, best_estimator_, best_index_, cv_results_
        As for ``GridSearchCV``; ``cv_results_["failure"]`` says why a candidate has no score.
    best_score_ : float
        The inner score of the choice. It is too good, having been chosen: use ``evaluate``.
    threshold_ : float or None

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from heldout import TreeClassifier
    >>> tuned = Tuned(TreeClassifier(pruning="none"), {"max_depth": [1, 2]})
    >>> tuned.fit(*load_iris(return_X_y=True)).best_params_
    {'max_depth': 2}
    """

    def __init__(
        self,
        model: Any,
        grid: Any = None,
        *,
        cv: Any = 5,
        metric: str | Metric = "auto",
        rule: str = "best",
        n_iter: int | None = None,
        calibrate: str | None = None,
        threshold: str | float | None = None,
        sensitivity: float | None = None,
        costs: Any = None,
        pos_label: Any = None,
        random_state: Any = None,
    ) -> None:
        self.model, self.grid, self.n_iter = model, grid, n_iter
        self.cv, self.metric, self.rule = cv, metric, rule
        self.calibrate, self.threshold, self.sensitivity = calibrate, threshold, sensitivity
        self.costs, self.pos_label, self.random_state = costs, pos_label, random_state

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, time: Any = None
    ) -> Self:
        check_choice("rule", self.rule, ("best", "one_se", *CRITERIA))
        data = read_fit_input(self, X, y, sample_weight=sample_weight, groups=groups, time=time)
        wishes, seed = (
            Wishes(self.calibrate, self.threshold, self.sensitivity),
            draw_seed(self.random_state),
        )
        wishes.check(data.target, hasattr(self, "predict_proba"))
        settings = list_settings(self.grid, self.n_iter, seed)
        candidates = [fresh(configured(self.model, each), seed, data.target) for each in settings]

        if self.rule in CRITERIA:
            trials, sign, shown = self._by_criterion(candidates, data, wishes), -1, float
        else:
            splits = (
                inner_splits(self.cv, data, seed) if self.grid or wishes.need_predictions else None
            )
            if splits is not None and splits.estimate != "oob":
                raise InputError("Tuned scores held-out rows alone. Use Bootstrap(estimate='oob').")
            single_rows = splits is not None and splits.kind == "leave-one-out"
            measure = find_measure(self.metric, data.target, leave_one_out=single_rows)
            sign, shown = measure.sign, measure.shown  # type: ignore[assignment]
            trials = [Trial(wishes.fixed()) for _ in candidates]
            if splits is not None:
                trials = search(candidates, data, splits, measure, wishes)
        self.best_index_ = self._choose(trials, settings, sign)
        self.best_params_ = settings[self.best_index_]
        self.best_score_ = shown(trials[self.best_index_].score)
        self.cv_results_ = _results(trials, settings, sign, shown)
        self.decision_, self.target_ = (
            trials[self.best_index_].decision,
            data.target.take(np.arange(0)),
        )
        self.threshold_ = self.decision_.threshold
        self.best_estimator_ = fit(candidates[self.best_index_], data)
        return self

    def predict(self, X: Any) -> np.ndarray:
        said = self._said(X).pred
        assert said is not None
        return self.target_.decode(said)

    @available_if(lambda self: self.calibrate is not None or hasattr(self._inner, "predict_proba"))
    def predict_proba(self, X: Any) -> np.ndarray:
        return np.asarray(self._said(X).proba)

    @available_if(lambda self: self.calibrate is None and hasattr(self._inner, "decision_function"))
    def decision_function(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.best_estimator_.decision_function(X)

    @property
    def _inner(self) -> Any:
        return getattr(self, "best_estimator_", self.model)

    def _said(self, X: Features) -> Predicted:
        check_is_fitted(self)
        return self.decision_.apply(
            predict(self.best_estimator_, as_features(X), self.target_), self.target_
        )

    def _predicted(self, X: Features, target: Target) -> Predicted:
        said = self._said(X)
        if target.classes is None:
            return said
        seen = target.encode(self.classes_)
        proba, score = (
            None if part is None else spread_columns(part, seen, target, fill)
            for part, fill in ((said.proba, 0), (said.score, -np.inf))
        )
        return Predicted(seen[said.pred], proba, score)

    def _by_criterion(self, candidates: list[Any], data: Dataset, wishes: Wishes) -> list[Trial]:
        if wishes.need_predictions:
            raise InputError(
                f"rule={self.rule!r} holds no rows out, so it cannot also calibrate or learn "
                "a threshold."
            )
        trials = []
        for candidate in candidates:
            check_scorable(candidate, self.rule)
            try:
                trials.append(Trial(wishes.fixed(), criterion_of(candidate, data, self.rule)))
            except Exception as error:
                trials.append(Trial(wishes.fixed(), failure=describe(error)))
        return trials

    def _choose(self, trials: list[Trial], settings: list[Settings], sign: int) -> int:
        """Ties go to the first. So does the choice where the rows are too few to score any."""
        usable = [number for number, trial in enumerate(trials) if trial.failure is None]
        if not usable:
            raise InputError(
                f"All {len(trials)} candidates failed; the first with {trials[0].failure}"
            )
        if len(usable) < len(trials):
            failure = next(trial.failure for trial in trials if trial.failure)
            warnings.warn(f"Some candidates failed and were passed over: {failure}", stacklevel=3)
        merit = {n: np.nan_to_num(sign * trials[n].score, nan=-np.inf) for n in usable}
        best = next(n for n in usable if np.isclose(merit[n], max(merit.values()), 1e-12, 0))
        if self.rule != "one_se" or not trials[best].split_scores:
            return best
        near = [n for n in usable if merit[n] >= merit[best] - standard_error(trials[best]) - 1e-12]
        return min(near, key=lambda n: richness(settings[n]), default=best)


def _results(
    trials: list[Trial], settings: list[Settings], sign: int, shown: Any
) -> dict[str, Any]:
    scores = np.array([np.nan if trial.failure else shown(trial.score) for trial in trials])
    by_split = np.full((len(trials), max(len(trial.split_scores) for trial in trials)), np.nan)
    for row, trial in zip(by_split, trials, strict=True):
        if trial.failure is None:
            row[:] = [shown(score) for score in trial.split_scores]
    names = dict.fromkeys(name for each in settings for name in each)
    with warnings.catch_warnings(action="ignore"):
        spread = np.nanstd(by_split, axis=1)
    return {
        "params": settings,
        **{f"param_{name}": [each.get(name) for each in settings] for name in names},
        **{f"split{j}_test_score": column for j, column in enumerate(by_split.T)},
        "mean_test_score": scores,
        "std_test_score": spread,
        "rank_test_score": rankdata(np.nan_to_num(-sign * scores, nan=np.inf), method="min"),
        "failure": [trial.failure for trial in trials],
    }
