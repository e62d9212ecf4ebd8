"""The baseline as a learner, for a run in which no model has a score."""

import numpy as np

from heldout.dataset.dataset import Dataset
from heldout.learners.base import Design
from heldout.learners.built_in import BuiltIn
from heldout.model.model import Learned
from heldout.model.predictors.linear import Constant
from heldout.model.predictors.link import Link
from heldout.predictions import BASELINE
from heldout.tuning.grid import Settings


class BaselineLearner(BuiltIn):
    name = BASELINE
    complexity = None
    takes_encoded_rows = False
    extrapolates = False

    @classmethod
    def design(cls, data: Dataset) -> Design:
        return Design(cls(data.target.classes is not None), needs_preparation=False)

    def parameters(self) -> Settings:
        return {}

    def fit(self, data: Dataset, seed: int) -> Learned:
        target, weights = data.target, data.roles.weights
        if self.classifies:
            return self.learned(Constant(target.shares(weights), Link.PROBABILITIES))
        mean = np.average(target.values, weights=weights)
        return self.learned(Constant(np.array([mean]), Link.NUMBER))
