"""Learning a blend's weights, and its decision, from its members' held-out predictions."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from heldout.model.decision import Decision
from heldout.seeds import at_most
from heldout.tasks.catalogue import find_measure
from heldout.tasks.metrics.measure import Cases
from heldout.tasks.target import Predicted, Target
from heldout.tuning.options import Tuning

STEPS = 25
MOST_ROWS = 50_000
"""That the weights are learned from. More would not change a step of 4%."""
PRICE_OF_A_MEMBER = 5e-4
"""A model joins only if it lowers the loss by this share more than any member would."""


@dataclass(frozen=True, eq=False)
class Mixture:
    """The members that have any weight, the heaviest first; and what is done with their mean."""

    weights: dict[str, float]
    decision: Decision

    def apply(self, predictions: Mapping[str, Predicted], target: Target) -> Predicted:
        members = [predictions[name] for name in self.weights]
        return self.decision.apply(target.task.mix(members, self.weights.values()), target)


def equal_mixture(names: list[str], tuning: Tuning) -> Mixture:
    """The mixture where there are no held-out predictions to learn from."""
    return Mixture(dict.fromkeys(names, 1 / len(names)), tuning.decision.fixed())


def learn_mixture(predictions: Mapping[str, Predicted], truth: Cases, tuning: Tuning) -> Mixture:
    """Learn from each member's predictions for the rows whose targets ``truth`` has."""
    names, rows = list(predictions), at_most(MOST_ROWS, np.arange(len(truth)))
    shares = greedy_weights([each.take(rows) for each in predictions.values()], truth.take(rows))
    heaviest_first = np.argsort(-shares, kind="stable")
    weights = {names[k]: float(shares[k]) for k in heaviest_first if shares[k] > 0}
    mixture = Mixture(weights, tuning.decision.fixed())
    if not tuning.decision.need_predictions:
        return mixture
    mixed = replace(truth, predicted=mixture.apply(predictions, truth.target))
    return Mixture(weights, tuning.decision.learn(mixed, find_measure(tuning.metric, truth.target)))


def greedy_weights(predictions: list[Predicted], truth: Cases) -> np.ndarray:
    """Select an ensemble with replacement (Caruana and others, 2004), and return each one's share.

    Each step adds the member that gives the mean so far its least log loss or squared error.
    """
    task = truth.task
    values = task.mixing_terms(predictions)
    counts, total = np.zeros(len(values)), np.zeros(len(truth))
    for size in range(1, STEPS + 1):
        losses = task.mixing_loss((total + values) / size) @ truth.weights
        best = int(np.argmin(losses * (1 + PRICE_OF_A_MEMBER * (counts == 0))))
        counts[best] += 1
        total += values[best]
    return counts / STEPS
