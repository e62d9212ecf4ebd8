"""A model that chooses its own settings inside ``fit``."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from msgspec import structs

from heldout.estimators.base import AroundModel, procedure_of
from heldout.estimators.prepared import fitted_candidate
from heldout.fitting.procedure import Procedure
from heldout.fitting.tuning import Tuning
from heldout.learners.base import Traits
from heldout.learners.foreign import ForeignLearner
from heldout.model.model import Search
from heldout.tasks.metrics.custom import Metric


class Tuned(AroundModel):
    """Search a grid on the training rows alone, then refit the choice on all of them.

    Inside ``evaluate`` this is nested cross-validation, and declared groups, time and weights
    reach the inner splits. Settings that one fit can answer share that fit, with the scores
    of refitting. Only the built-in ``knn`` may choose otherwise among equally distant rows.

    Parameters
    ----------
    model : estimator or str
        With a built-in's name, what is left at its default here is as the built-in has it.
    grid : dict or list of dicts, optional
        As for ``GridSearchCV``. Behind ``Prepared``, steps go by their own names (``"select"``,
        ``"columns"``) and the model's parameters by ``"model__"`` and theirs. For a built-in the
        bare names will do, and they add to its own grid or replace their part of it.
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
    top : float, int or str, optional
        A budget: a share, or a number of the training rows. Tunes by the precision among so many
        of the highest rows, and takes the threshold that chooses them.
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
        top: float | str | None = None,
        costs: Any = None,
        pos_label: Any = None,
        random_state: Any = None,
    ) -> None:
        self.model = model
        self.grid = grid
        self.cv = cv
        self.metric = metric
        self.rule = rule
        self.n_iter = n_iter
        self.calibrate = calibrate
        self.threshold = threshold
        self.sensitivity = sensitivity
        self.top = top
        self.costs = costs
        self.pos_label = pos_label
        self.random_state = random_state

    @property
    def best_estimator_(self) -> Any:
        return fitted_candidate(structs.replace(self._fitted(), decision=None, search=None))

    @property
    def best_index_(self) -> int:
        return self._search().best

    @property
    def best_params_(self) -> dict[str, Any]:
        return self._search().best_settings

    @property
    def best_score_(self) -> float:
        return float(self._search().scores[self.best_index_])

    @property
    def threshold_(self) -> float | None:
        return self._fitted().threshold

    @property
    def cv_results_(self) -> dict[str, Any]:
        search = self._search()
        settings = search.candidates.value
        names = dict.fromkeys(name for each in settings for name in each)
        with warnings.catch_warnings(action="ignore"):  # a failed candidate has no score
            spread = np.nanstd(search.split_scores, axis=1)
        return {
            "params": settings,
            **{f"param_{name}": [each.get(name) for each in settings] for name in names},
            **{f"split{j}_test_score": column for j, column in enumerate(search.split_scores.T)},
            "mean_test_score": search.scores,
            "std_test_score": spread,
            "rank_test_score": search.ranks,
            "failure": search.failures,
        }

    @property
    def _traits(self) -> Traits:
        return Traits(restrains_itself=bool(self.grid))

    def _search(self) -> Search:
        search = self._fitted().search
        assert search is not None
        return search

    def _procedure(self) -> Procedure:
        inner = procedure_of(self.model)
        if inner.tuning is not None:
            inner = Procedure(ForeignLearner(self.model))
        return replace(inner, tuning=Tuning(**self._options()))

    def _layer(self) -> dict[str, Any]:
        defaults = Tuning().options()
        given = {
            name: value
            for name, value in self._options().items()
            if type(value) is not type(defaults[name]) or value != defaults[name]
        }
        return {"tuning": given}

    def _will_offer(self, method: str) -> bool:
        if self.calibrate is not None:
            return method == "predict_proba"
        return super()._will_offer(method)
