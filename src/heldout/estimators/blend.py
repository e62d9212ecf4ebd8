"""A blend as an estimator, which is what a result's model is when the blend is chosen."""

from collections.abc import Mapping
from typing import Any

from sklearn.utils import Tags

from heldout.estimators.base import ModelEstimator, procedure_of, set_task
from heldout.fitting.blending import OPTIONS, Blending
from heldout.fitting.tuning import Tuning
from heldout.model.model import Blend
from heldout.tasks.catalogue import TASKS, task_for_estimator
from heldout.tasks.metrics.custom import Metric


class BlendEstimator(ModelEstimator):
    """The weighted mean of its members' predictions. ``fit`` learns the weights on inner splits.

    The options are those of ``Tuned``. Once fitted, it has ``weights_`` and ``threshold_``.
    """

    def __init__(
        self,
        members: Mapping[str, Any],
        *,
        metric: str | Metric = "auto",
        calibrate: str | None = None,
        threshold: str | float | None = None,
        sensitivity: float | None = None,
        costs: Any = None,
        pos_label: Any = None,
        random_state: Any = None,
    ) -> None:
        self.members = members
        self.metric = metric
        self.calibrate = calibrate
        self.threshold = threshold
        self.sensitivity = sensitivity
        self.costs = costs
        self.pos_label = pos_label
        self.random_state = random_state

    @property
    def weights_(self) -> dict[str, float]:
        blend = self._fitted().predictor
        assert isinstance(blend, Blend)
        return dict(blend.weights)

    @property
    def threshold_(self) -> float | None:
        return self._fitted().threshold

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = tags.input_tags.string = True
        set_task(tags, TASKS[self._task()])
        return tags

    def _procedure(self) -> Blending:
        members = {name: procedure_of(member) for name, member in self.members.items()}
        return Blending(members, Tuning(**{name: getattr(self, name) for name in OPTIONS}))

    def _offers(self, method: str) -> bool:
        return method == "predict_proba" and TASKS[self._task()].mixed_part == "proba"

    def _task(self) -> str:
        own = (each._task() for each in self.members.values() if isinstance(each, ModelEstimator))
        return next(own, task_for_estimator(next(iter(self.members.values()))).name)
