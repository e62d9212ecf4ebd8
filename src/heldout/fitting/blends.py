"""A blend's held-out predictions, from those of its members and with no further fit.

The weights that predict a row are never learned from that row, its group or a later time.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from heldout.data.roles import Roles
from heldout.data.splits import Splits
from heldout.fitting.blending import Blending, Mixture, equal_mixture, learn_mixture
from heldout.inference.statistic import cases_of
from heldout.inference.study import FitDetails, Outcome, Study
from heldout.tasks.target import Predicted, concatenate

PARTS = 10
"""One split, or splits of one unit each, are dealt into so many parts."""


def can_learn_weights(splits: Splits, roles: Roles) -> bool:
    """In time order, weights need a period before the one that they predict."""
    return not _is_ordered(splits, roles) or _trains_on_held_out_rows(splits)


def final_mixture(blending: Blending, study: Study) -> Mixture:
    """Learn from all held-out predictions. This is the mixture of the model that is handed over."""
    return _learn(blending, _members_of(blending, study), study, np.arange(len(study.splits.rows)))


def blend_outcome(blending: Blending, study: Study) -> Outcome:
    """Mix the members that were fitted on all the study's splits."""
    members = _members_of(blending, study)
    if not members:
        return Outcome(failure="none of the other models gave predictions that can be mixed")
    final = final_mixture(blending, study)
    if len(final.weights) == 1:  # the blend is that model, and must not outscore it by chance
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
        if blending.tuning.decision.need_predictions and not len(learned_from):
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


def _members_of(blending: Blending, study: Study) -> dict[str, Outcome]:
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
    return learn_mixture(predictions, truth, blending.tuning)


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
