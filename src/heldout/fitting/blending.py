"""``blend``: the weighted mean of other procedures' predictions.

In a run, its held-out predictions come from those of its members, with no further fit. The weights
that predict a row are never learned from that row, its group or a later time.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from msgspec import structs

from heldout.data.dataset import Dataset
from heldout.data.roles import Roles
from heldout.data.splits import Splits
from heldout.data.splitting import inner_splits
from heldout.fitting.procedure import Procedure
from heldout.fitting.tuning import Tuning
from heldout.inference.statistic import cases_of
from heldout.inference.study import FitDetails, Outcome, Study
from heldout.learners.base import Traits
from heldout.learners.preparation.training import Training
from heldout.model.decision import Decision
from heldout.model.model import BLEND, Blend, Learned, Model
from heldout.plain_data import AnyValue
from heldout.seeds import at_most
from heldout.tasks.catalogue import find_measure
from heldout.tasks.metrics.measure import Cases, Measure
from heldout.tasks.target import Predicted, Target, concatenate

OPTIONS = ("metric", "calibrate", "threshold", "sensitivity", "costs", "pos_label")
"""Those of ``Tuned`` that bear on a blend. The others are for its members."""

STEPS = 25
MOST_ROWS = 50_000
"""That the weights are learned from. More would not change a step of 4%."""
PRICE_OF_A_MEMBER = 5e-4
"""A model joins only if it lowers the loss by this share more than any member would."""

WORTH_MORE_FITS = 1e-3
"""The share of its loss that a blend can spare, to go without some members' further fits."""

BAGS = 2
"""Of each member, where the selection is bagged."""
PARTS = 10
"""One split, or splits of one unit each, are dealt into so many parts."""


@dataclass(frozen=True, eq=False)
class Mixture:
    """The members that have any weight, the heaviest first; and what is done with their mean."""

    weights: dict[str, float]
    decision: Decision

    def apply(self, predictions: Mapping[str, Predicted], target: Target) -> Predicted:
        members = [predictions[name] for name in self.weights]
        return self.decision.apply(target.task.mix(members, self.weights.values()), target)


@dataclass(frozen=True, eq=False)
class Blending:
    """A run learns its mixture from the held-out predictions that the run has anyway.

    Fitted by itself with no mixture, it first makes such predictions on inner splits.
    """

    members: Mapping[str, Procedure]
    tuning: Tuning
    feature_set: tuple[Any, ...] | None = None
    """That of its members."""
    mixture: Mixture | None = None

    traits = Traits(averages=True, slow=True)
    searches = True

    def options(self) -> dict[str, Any]:
        return {name: getattr(self.tuning, name) for name in OPTIONS}

    def target_of(self, target: Target) -> Target:
        return target.with_options(self.tuning.pos_label, self.tuning.costs)

    def settled_as(self, model: Model) -> "Blending":
        """Fix the weights, the decision and each member's settings at those of a fitted blend."""
        blend = model.predictor
        assert isinstance(blend, Blend) and model.decision is not None
        members = {}
        for name, fitted in blend.members.items():
            member = self.members[name]
            members[name] = member.settled_as(fitted) if member.searches else member
        return replace(self, members=members, mixture=Mixture(blend.weights, model.decision))

    def fit(self, training: Training, seed: int) -> Model:
        mixture = self.mixture or self._mixture_from_inner_splits(training, seed)
        fitted = {name: self.members[name].fit(training, seed) for name in mixture.weights}
        return self.model_of(fitted, mixture, training)

    def model_of(self, fitted: Mapping[str, Model], mixture: Mixture, training: Training) -> Model:
        """Join members that were fitted on these training rows."""
        table = training.table.with_columns(self.feature_set)
        reads_rows = any(member.schema is not None for member in fitted.values())
        members = {name: self._within(fitted[name]) for name in mixture.weights}
        target = self.target_of(table.target.take(training.rows).of_present_classes())
        return Model(
            feature_set=self.feature_set,
            schema=table.encoded().schema if reads_rows else None,
            preparation=None,
            learned=Learned(Blend(members, mixture.weights), BLEND, AnyValue(self.options())),
            decision=mixture.decision,
            target=target.without_rows(),
        )

    def _within(self, member: Model) -> Model:
        """The member as it is once the blend has taken the columns of their feature set."""
        if member.feature_set == self.feature_set:
            return structs.replace(member, feature_set=None)
        return member

    def _mixture_from_inner_splits(self, training: Training, seed: int) -> Mixture:
        table: Dataset = training.table
        splits = inner_splits(self.tuning.cv, table.take_copies(training.rows), seed)
        tested: list[np.ndarray] = []
        predictions: dict[str, list[Predicted]] = {name: [] for name in self.members}
        for train, test in splits or ():
            inner = Training(table, training.rows[train])
            if np.ptp(table.target.values[inner.rows]) > 0:
                tested.append(training.rows[test])
                for name, member in self.members.items():
                    predictions[name].append(
                        member.fit(inner, seed).predict_rows(table, tested[-1])
                    )
        if not tested:
            return equal_mixture(list(self.members), self.tuning)
        rows = np.concatenate(tested)
        truth = Cases(self.target_of(table.target).take(rows), Predicted(), table.weights[rows])
        joined = {name: concatenate(by_split) for name, by_split in predictions.items()}
        return learn_mixture(joined, truth, self.tuning, len(training.rows))


AnyProcedure = Procedure | Blending
"""Whatever can be fitted on training rows to give a model."""


def equal_mixture(names: list[str], tuning: Tuning) -> Mixture:
    """The mixture where there are no held-out predictions to learn from."""
    return Mixture(dict.fromkeys(names, 1 / len(names)), tuning.fixed_decision())


def learn_mixture(
    predictions: Mapping[str, Predicted], truth: Cases, tuning: Tuning, n_rows: int
) -> Mixture:
    """Learn from each member's predictions for some rows of a table of ``n_rows``."""
    names, rows = list(predictions), at_most(MOST_ROWS, np.arange(len(truth)))
    measure, sample = find_measure(tuning.metric, truth.target), truth.take(rows)
    select = bagged_weights if truth.task.bags_its_blend(n_rows) else greedy_weights
    shares = select([each.take(rows) for each in predictions.values()], sample, measure)
    heaviest_first = np.argsort(-shares, kind="stable")
    weights = {names[k]: float(shares[k]) for k in heaviest_first if shares[k] > 0}
    mixture = Mixture(weights, tuning.fixed_decision())
    if not tuning.learns_decision:
        return mixture
    mixed = replace(truth, predicted=mixture.apply(predictions, truth.target))
    return Mixture(weights, tuning.learn_decision(mixed, measure))


def greedy_weights(predictions: list[Predicted], truth: Cases, measure: Measure) -> np.ndarray:
    """Select an ensemble with replacement (Caruana and others, 2004), and return each one's share.

    Each step adds the member that gives the mean so far its least loss, as the task takes that.
    """
    values, loss_of = truth.task.mixing(predictions, measure)
    counts, total = np.zeros(len(values)), np.zeros(len(truth))
    for size in range(1, STEPS + 1):
        losses = loss_of((total + values) / size) @ truth.weights
        best = int(np.argmin(losses * (1 + PRICE_OF_A_MEMBER * (counts == 0))))
        counts[best] += 1
        total += values[best]
    return counts / STEPS


def bagged_weights(predictions: list[Predicted], truth: Cases, measure: Measure) -> np.ndarray:
    """Average selections that each see half of the members, and the rows under random weights.

    A censored time, a count or a grade says little, so on few rows one selection follows noise.
    """
    rng, n_members = np.random.default_rng(0), len(predictions)
    shares = np.zeros(n_members)
    for order in (rng.permutation(n_members) for _ in range(BAGS)):
        for first in range(n_members):
            bag = np.roll(order, first)[: max(2, (n_members + 1) // 2)]
            drawn = replace(truth, weights=truth.weights * rng.exponential(size=len(truth)))
            shares[bag] += greedy_weights([predictions[k] for k in bag], drawn, measure)
    return shares / shares.sum()


def can_learn_weights(splits: Splits, roles: Roles) -> bool:
    """In time order, weights need a period before the one that they predict."""
    return not _is_ordered(splits, roles) or _trains_on_held_out_rows(splits)


def final_mixture(blending: Blending, study: Study) -> Mixture:
    """Learn from all held-out predictions. This is the mixture of the model that is handed over."""
    return _learn(
        blending, mixable_members(blending, study), study, np.arange(len(study.splits.rows))
    )


def needed_members(blending: Blending, study: Study) -> list[str]:
    """Leave the members out in turn, the lightest first, for as long as the blend hardly loses."""
    members = mixable_members(blending, study)
    places = at_most(MOST_ROWS, np.arange(len(study.splits.rows)))
    truth = cases_of(study, study.splits.rows[places], Predicted())
    measure = find_measure(blending.tuning.metric, truth.target)

    def mixed(names: list[str]) -> tuple[np.ndarray, float]:
        predictions = [members[name].held_out.take(places) for name in names]
        shares = greedy_weights(predictions, truth, measure)
        values, loss_of = truth.task.mixing(predictions, measure)
        return shares, float(np.ravel(loss_of((shares @ values)[None]) @ truth.weights)[0])

    shares, least = mixed(list(members))
    needed = [list(members)[k] for k in np.argsort(shares, kind="stable") if shares[k] > 0]
    for name in needed[:-1]:
        others = [other for other in needed if other != name]
        if mixed(others)[1] <= least + WORTH_MORE_FITS * abs(least):
            needed = others
    return needed


def blend_outcome(blending: Blending, study: Study) -> Outcome:
    """Mix the members that were fitted on all the study's splits."""
    members = mixable_members(blending, study)
    if not members:
        return Outcome(failure="none of the other models gave predictions that can be mixed")
    final = final_mixture(blending, study)
    # A blend of one must not outscore it by chance. But no forecast may depend on later values.
    if len(final.weights) == 1 and study.target.outlook is None:
        [name] = final.weights
        details = [FitDetails(size=fit.size) for fit in members[name].details]
        return replace(members[name], details=details, notes=(), weights=final.weights)

    splits, target = study.splits, blending.target_of(study.target)
    parts, places, split = [], [], splits.split_of_prediction
    mixtures: dict[int, Mixture] = {}
    for predicted, learned_from in _parts(study):
        mixture = _learn(blending, members, study, learned_from)
        held_out = {name: each.held_out.take(predicted) for name, each in members.items()}
        part = mixture.apply(held_out, target)
        if blending.tuning.learns_decision and not len(learned_from):
            part = replace(part, pred=_majority(held_out, target.n_classes))
        parts.append(part)
        places.append(predicted)
        mixtures |= dict.fromkeys(np.unique(split[predicted]).tolist(), mixture)

    training = []
    for j, samples in enumerate(zip(*(each.training for each in members.values()), strict=False)):
        predictions = dict(zip(members, (predicted for _, predicted in samples), strict=True))
        training.append((samples[0][0], mixtures[j].apply(predictions, target)))
    apparent = {name: each.apparent for name, each in members.items() if each.apparent is not None}
    return Outcome(
        held_out=concatenate(parts).take(np.argsort(np.concatenate(places))),
        training=training,
        apparent=final.apply(apparent, target) if apparent else None,
        fit_seconds=sum(members[name].fit_seconds or 0 for name in final.weights),
        details=[_details(mixtures[j], members) for j in range(len(splits))],
        weights=final.weights,
    )


def mixable_members(blending: Blending, study: Study) -> dict[str, Outcome]:
    return {
        name: outcome
        for name, outcome in study.outcomes.items()
        if name in blending.members
        and outcome.n_splits is None
        and not outcome.held_out.lacking(study.target.task.mixed_part)
    }


def _learn(
    blending: Blending, members: Mapping[str, Outcome], study: Study, places: np.ndarray
) -> Mixture:
    """Learn a mixture from the held-out predictions at these places."""
    if not len(places):
        return equal_mixture(list(members), blending.tuning)
    truth = cases_of(study, study.splits.rows[places], Predicted())
    truth = replace(truth, target=blending.target_of(truth.target))
    predictions = {name: each.held_out.take(places) for name, each in members.items()}
    return learn_mixture(predictions, truth, blending.tuning, study.splits.n_rows)


def _parts(study: Study) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the places of some held-out predictions, and of those that may set their weights."""
    splits, roles = study.splits, study.roles
    places, split = np.arange(len(splits.rows)), splits.split_of_prediction
    is_dealt = splits.kind == "leave-one-out" or not _trains_on_held_out_rows(splits)
    if is_dealt and not _is_ordered(splits, roles):
        unit = splits.rows if roles.groups is None else roles.groups[splits.rows]
        part = np.unique(unit, return_inverse=True)[1] % PARTS
        for number in np.unique(part):
            yield places[part == number], places[part != number]
        return
    for j in range(len(splits)):
        is_trained_on = np.isin(splits.rows, splits.train(j))
        in_this_repeat = is_trained_on & (splits.repeat[split] == splits.repeat[j])
        yield (
            places[splits.span(j)],
            places[in_this_repeat if in_this_repeat.any() else is_trained_on],
        )


def _is_ordered(splits: Splits, roles: Roles) -> bool:
    return roles.order is not None or splits.kind == "forward"


def _trains_on_held_out_rows(splits: Splits) -> bool:
    return any(np.isin(splits.train(j), splits.rows).any() for j in range(len(splits)))


def _majority(predictions: Mapping[str, Predicted], n_classes: int) -> np.ndarray:
    """The class that most members decide on, for a blend with no rows to learn a decision from."""
    labels = np.array([each.pred for each in predictions.values()])
    return (labels[:, :, None] == np.arange(n_classes)).sum(axis=0).argmax(axis=1)


def _details(mixture: Mixture, members: Mapping[str, Outcome]) -> FitDetails:
    size = sum(members[name].size for name in mixture.weights)
    return FitDetails(mixture.decision.settings(), size=round(size) if np.isfinite(size) else None)
