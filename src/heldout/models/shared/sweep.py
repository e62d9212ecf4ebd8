"""Many candidates on many splits, with as few fits as their families allow."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object

from heldout.dataset.dataset import Dataset
from heldout.dataset.features import Features, take_rows
from heldout.dataset.fit_input import draw_seed
from heldout.errors import describe
from heldout.fitting.estimators import fresh
from heldout.fitting.fit import fit
from heldout.fitting.predict import predict
from heldout.fitting.recipe import recipe
from heldout.models.preparation.preparation import prepare
from heldout.models.prepared import Prepared
from heldout.models.shared.ensembles import ForestSizes, Stages
from heldout.models.shared.family import Answer, Family, OnSplit
from heldout.models.shared.linear import LogisticPath, RidgePath
from heldout.models.shared.neighbours import Neighbours
from heldout.models.shared.trees import TreeCuts


class Sweep:
    def __init__(self, candidates: Sequence[Any]) -> None:
        self.candidates = candidates
        kin: dict[tuple[type[Family] | None, str], list[int]] = {}
        for number, candidate in enumerate(candidates):
            kin.setdefault(_kinship(candidate, number), []).append(number)
        self.groups = [
            (family([candidates[n] for n in numbers]) if family else None, numbers)
            for (family, _), numbers in kin.items()
        ]

    def open(self, data: Dataset) -> OnSplit:
        opened: list[OnSplit | None] = []
        for family, _ in self.groups:
            opened.append(None)
            with contextlib.suppress(Exception):
                opened[-1] = family.open(data) if family else None

        def on_split(train: np.ndarray, asked: np.ndarray) -> list[Answer]:
            answers: dict[int, Answer] = {}
            for shared, (_, numbers) in zip(opened, self.groups, strict=True):
                with contextlib.suppress(Exception):
                    if shared is not None:
                        answers.update(zip(numbers, shared(train, asked), strict=True))
            return [
                answers[number] if number in answers else refitted(candidate, data, train, asked)
                for number, candidate in enumerate(self.candidates)
            ]

        return on_split


def refitted(candidate: Any, data: Dataset, train: np.ndarray, asked: np.ndarray) -> Answer:
    try:
        fitted = fit(clone(candidate, safe=False), data.take_copies(train))
        return predict(fitted, take_rows(data.X, asked), data.target)
    except Exception as error:
        return describe(error)


def _kinship(candidate: Any, number: int) -> tuple[type[Family] | None, str]:
    for family in FAMILIES:
        if shared := family.shares(candidate):
            rest = {k: v for k, v in candidate.get_params(deep=False).items() if k not in shared}
            if isinstance(candidate, Pipeline):
                rest["steps"] = candidate.steps[:-1]
            return family, repr((type(candidate), recipe(rest)))
    return None, str(number)


def _behind(inner: Sweep, training: Dataset, asked: Features) -> Sequence[Answer]:
    """Run a sweep on prepared rows. The rows asked about come with no target of their own."""
    n_train, n_asked = len(training), asked.shape[0]
    if isinstance(asked, pd.DataFrame):
        X = pd.concat([training.X, asked], ignore_index=True)
    else:
        X = (
            sparse.vstack([training.X, asked], "csr")
            if sparse.issparse(asked)
            else np.vstack([training.X, asked])
        )
    filler = np.append(np.arange(n_train), np.zeros(n_asked, int))
    both = Dataset(X, training.target.take(filler), training.roles.take(filler))
    return inner.open(both)(np.arange(n_train), n_train + np.arange(n_asked))


class SharedPreparation:
    """``Prepared`` models with the same steps."""

    @staticmethod
    def shares(estimator: Any) -> Sequence[str]:
        return ("model",) if type(estimator) is Prepared else ()

    def __init__(self, members: Sequence[Any]) -> None:
        self.first, self.seed = members[0], draw_seed(members[0].random_state)
        self.inner = Sweep([fresh(member.model, self.seed) for member in members])
        # Checking the names of a frame takes scikit-learn longer than a small fit does.
        self.named = not all(type(f) in NAMELESS for f, _ in self.inner.groups)

    def open(self, data: Dataset) -> OnSplit:
        steps, schema = self.first._steps_on(data.X)
        encoded = replace(data, X=schema.encode(data.X))

        def on_split(train: np.ndarray, asked: np.ndarray) -> Sequence[Answer]:
            fitted, training = prepare(steps, schema, encoded.take_copies(train), self.seed)
            rows = fitted.transform(encoded.X[asked])
            if self.named and schema.named:
                training, rows = replace(training, X=fitted.frame(training.X)), fitted.frame(rows)
            return _behind(self.inner, training, rows)

        return on_split


class SharedPipeline:
    """Pipelines that differ only in their last step."""

    @staticmethod
    def shares(estimator: Any) -> Sequence[str]:
        return ("steps",) if type(estimator) is Pipeline and len(estimator) > 1 else ()

    def __init__(self, members: Sequence[Any]) -> None:
        self.head, self.inner = members[0][:-1], Sweep([member[-1] for member in members])

    def open(self, data: Dataset) -> OnSplit:
        roles = list(data.roles.fit_parameters())
        if roles and get_routing_for_object(self.head).consumes("fit", roles):
            raise NotImplementedError("a transformer takes a role, which only routing can bring it")

        def on_split(train: np.ndarray, asked: np.ndarray) -> Sequence[Answer]:
            head, training = clone(self.head), data.take_copies(train)
            training = replace(training, X=head.fit_transform(training.X, training.target.labels))
            return _behind(self.inner, training, head.transform(take_rows(data.X, asked)))

        return on_split


NAMELESS = (RidgePath, LogisticPath, Neighbours, ForestSizes)
FAMILIES: tuple[type[Family], ...] = (
    SharedPreparation,
    SharedPipeline,
    TreeCuts,
    Stages,
    *NAMELESS,
)
