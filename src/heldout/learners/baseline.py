"""The baseline as a learner, for a run in which no model has a score."""

from heldout.dataset.dataset import Dataset
from heldout.learners.built_in import BuiltIn
from heldout.model.model import Learned
from heldout.model.predictors.linear import Constant
from heldout.predictions import BASELINE
from heldout.tuning.grid import Settings


class BaselineLearner(BuiltIn):
    name = BASELINE
    complexity = None
    takes_encoded_rows = False
    extrapolates = False
    needs_preparation = False

    def parameters(self) -> Settings:
        return {}

    def fit(self, data: Dataset, seed: int) -> Learned:
        task = data.task
        return self.learned(Constant(task.typical(data.roles.weights), task.link_of_means))
