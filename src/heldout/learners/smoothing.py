"""``smoothing``: each series' own exponential smoothing, with no adjustment."""

import numpy as np

from heldout.data.dataset import Dataset
from heldout.learners.base import BuiltIn
from heldout.learners.settings import Settings
from heldout.model.model import Learned
from heldout.model.predictors.linear import Constant
from heldout.tasks.task import Task


class SmoothingLearner(BuiltIn):
    """``series/smoothing.py`` has done the work, since every model of a forecast starts from it."""

    name = "smoothing"
    complexity = None
    extrapolates = needs_preparation = needs_scaling = False

    @classmethod
    def suits(cls, task: Task) -> bool:
        return "forecast" in task.analyses

    def parameters(self) -> Settings:
        return {}

    def fit(self, data: Dataset, seed: int) -> Learned:
        return self.learned(Constant(np.zeros(1), self.task.link_of_means))
