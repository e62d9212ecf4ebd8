"""Many learners on many splits of the same rows, with as few fits as their families allow."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from heldout.data.dataset import Dataset
from heldout.data.features import Features, as_features
from heldout.data.new_rows import read_as_trained
from heldout.errors import InputError, describe
from heldout.learners.base import Learner
from heldout.learners.foreign import given_names, learner_of
from heldout.learners.shared.ensembles import BoostingRounds, ForestSizes
from heldout.learners.shared.family import CannotShare, Family, OnSplit, library_call
from heldout.learners.shared.logistic import LogisticPath, LogisticPenalties
from heldout.learners.shared.neighbours import NeighbourCounts
from heldout.learners.shared.ridge import RidgePath
from heldout.learners.shared.trees import TreeCuts
from heldout.model.foreign import private
from heldout.model.foreign.fit import as_given, may_take_roles
from heldout.model.foreign.recipe import recipe
from heldout.model.model import Model
from heldout.tasks.target import Answer, Predicted, Target, in_classes_of


class LearnerSweep:
    """The learners, grouped into families. All of them must take the same form of rows."""

    def __init__(self, learners: Sequence[Learner], seed: int, target: Target) -> None:
        self.learners, self.seed = learners, seed
        is_plain = target.task.is_plain  # as the families take every target to be
        forms = [learner.shared_form(seed, target) for learner in learners] if is_plain else []
        kin: dict[tuple[type[Family], str], list[int]] = {}
        for number, form in enumerate(forms):
            if kinship := _kinship(form):
                kin.setdefault(kinship, []).append(number)
        self.families = [
            (family([forms[number] for number in numbers]), numbers)
            for (family, _), numbers in kin.items()
        ]

    def open(self, data: Dataset) -> OnSplit:
        """Do what all splits have in common. The answers are in the classes of ``data``."""
        opened = []
        for family, numbers in self.families:
            if not all(self.learners[number].has_shared_form_on(data) for number in numbers):
                continue
            with suppress(CannotShare):
                opened.append((_open_family(family, data), numbers))

        def on_split(train: np.ndarray, test_rows: Features) -> list[Answer]:
            shared: dict[int, Answer] = {}
            for family_on_split, numbers in opened:
                with suppress(CannotShare):
                    shared.update(zip(numbers, family_on_split(train, test_rows), strict=True))
            target, answers = data.target.take(train), []
            for number, learner in enumerate(self.learners):
                answer = shared.get(number) or refitted(learner, data, train, test_rows, self.seed)
                if not isinstance(answer, str) and (
                    limits := learner.limits_on(target, data.roles)
                ):
                    answer = Predicted(limits.hold(answer.pred))
                answers.append(answer)
            return answers

        return on_split


def refitted(
    learner: Learner, data: Dataset, train: np.ndarray, test_rows: Features, seed: int
) -> Answer:
    """Fit one learner alone. Any error, as from a setting that it refuses, is its answer."""
    training = data.take_copies(train).renumbered()
    try:
        model = Model(None, None, None, learner.fit_any_task(training, seed), None, training.target)
        return model.predict_prepared(test_rows.copy(), data.target)
    except Exception as error:
        return describe(error)


def in_classes(target: Target, answers: Sequence[Answer], own: Target) -> list[Answer]:
    """Bring the predictions among the answers from the classes of ``own`` into ``target``'s."""
    return [each if isinstance(each, str) else in_classes_of(target, each, own) for each in answers]


def _open_family(family: Family, data: Dataset) -> OnSplit:
    names = given_names(data) if family.uses_names else None
    own = replace(data, X=as_given(data.X, names), target=data.target.of_present_classes())
    family_on_split = family.open(own)

    def on_split(train: np.ndarray, test_rows: Features) -> list[Answer]:
        answers = family_on_split(train, as_given(test_rows, names))
        if not all(map(_is_finite, answers)):
            raise CannotShare
        return in_classes(data.target, answers, own.target)

    return on_split


def _is_finite(answer: Answer) -> bool:
    if isinstance(answer, str):
        return True
    numbers = answer.pred if answer.proba is None else answer.proba
    return numbers is None or bool(np.isfinite(numbers).all())


def _kinship(estimator: Any) -> tuple[type[Family], str] | None:
    """An estimator's family, and a description of all that its kin must have in common."""
    for family in FAMILIES:
        if (shared := family.shares(estimator)) and private.has_valid_settings(estimator):
            parameters = estimator.get_params(deep=False)
            common = {name: value for name, value in parameters.items() if name not in shared}
            if isinstance(estimator, Pipeline):
                common["steps"] = estimator.steps[:-1]
            return family, repr((type(estimator), recipe(common)))
    return None


class SharedPipeline:
    """Pipelines that differ only in their last step, which is swept in turn."""

    uses_names = True

    @staticmethod
    def shares(estimator: Any) -> Sequence[str]:
        return ("steps",) if type(estimator) is Pipeline and len(estimator) > 1 else ()

    def __init__(self, members: Sequence[Any]) -> None:
        self.head = members[0][:-1]
        self.last_steps = [learner_of(member[-1]) for member in members]
        self.has_own_routing = any("_routing" in private.configuration(m[-1]) for m in members)

    def open(self, data: Dataset) -> OnSplit:
        roles = list(data.roles.fit_parameters())
        with library_call():
            routes_roles = roles and (self.has_own_routing or may_take_roles(self.head, roles))
        forms_of_rows = {learner.takes_encoded_rows for learner in self.last_steps}
        if routes_roles or len(forms_of_rows) > 1:
            raise CannotShare
        sweep = LearnerSweep(self.last_steps, 0, data.target)  # the members have their seeds

        def on_split(train: np.ndarray, test_rows: Features) -> Sequence[Answer]:
            head, training = clone(self.head), data.take_copies(train)
            with library_call():
                transformed = head.fit_transform(training.X, training.target.labels)
                test_rows = head.transform(test_rows.copy())
            try:
                training = replace(training, X=_as_table(transformed), schema=None)
                test_rows = _as_table(test_rows)
                if forms_of_rows == {True}:
                    # Each side may have levels of its own, so both take the codes of training.
                    training = training.typed().encoded()
                    assert training.schema is not None
                    test_rows = training.schema.encode(read_as_trained(training.schema, test_rows))
            except InputError as error:
                raise CannotShare from error
            return sweep.open(training)(np.arange(len(training)), test_rows)

        return on_split


def _as_table(output: Any) -> Features:
    """What a pipeline's head gives, if it is in a form that rows can be taken from."""
    if not (isinstance(output, pd.DataFrame | np.ndarray) or sparse.issparse(output)):
        raise CannotShare
    return as_features(output)


FAMILIES: tuple[type[Family], ...] = (
    SharedPipeline,
    TreeCuts,
    BoostingRounds,
    ForestSizes,
    RidgePath,
    LogisticPath,
    LogisticPenalties,
    NeighbourCounts,
)
