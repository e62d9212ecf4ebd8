"""Finding out what the chosen model has learned. Nothing that fails here can cost the run."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

import numpy as np
from msgspec import structs
from scipy import sparse

from heldout.analyses.background import (
    ROWS,
    as_kept,
    balanced_rows,
    moments_of_predictions,
    representative_rows,
)
from heldout.analyses.coefficients.equation import Equation, equation_of
from heldout.analyses.coefficients.fitted import is_linear
from heldout.analyses.effects import effects_of
from heldout.analyses.features import Selection, components_of, selection_curve, selects_forward
from heldout.analyses.importance import Drivers, find_drivers
from heldout.analyses.summary import Explanation
from heldout.api.compete import Contest
from heldout.data.dataset import Dataset
from heldout.data.features import column_names
from heldout.data.splits import Splits
from heldout.errors import InputError, describe
from heldout.fitting.blending import AnyProcedure
from heldout.fitting.crossfit import refit
from heldout.fitting.jobs import SplitModel, single_threaded
from heldout.fitting.procedure import Procedure
from heldout.fitting.runner import Runner
from heldout.inference.scoreboard import Scoreboard
from heldout.model.model import Blend, Model
from heldout.model.recombination import features_for
from heldout.run.run import Explained
from heldout.seeds import seed_for

MOST_COLUMNS_SHUFFLED, MOST_EFFECTS = 100, 25
SMALL_TABLE = 2_000_000
"""Cells. Such a table is cheap to copy, and to fit a linear model on that was not chosen."""

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Explaining:
    """All that explaining a run takes. Calling it does the work."""

    board: Scoreboard
    data: Dataset
    model: Model
    procedures: Mapping[str, Procedure]
    """Those of the chosen model or its members, and of the linear models."""
    splits: Splits
    split_models: list[SplitModel]
    runner: Runner

    def __call__(self) -> Explained:
        absent: dict[str, str] = {}

        def attempt(kind: str, work: Callable[[], T]) -> T | None:
            try:
                with single_threaded(), warnings.catch_warnings(action="ignore"):
                    return work()
            except Exception as error:  # a user's model may refuse a made-up row in any way
                absent[kind] = describe(error).rstrip(".")
                return None

        data, pool = self.data, representative_rows(self.data)
        drivers = attempt("importance", self._drivers)
        ranked = column_names(data.X)[:MOST_EFFECTS]
        if drivers is not None:
            ranked = [row.column for row in drivers.importance]
        predictions = attempt("effects", partial(moments_of_predictions, self.model, data, pool))
        rows = balanced_rows(data.X, pool, ranked, predictions)
        background = features_for(self.model, data.take(rows[:ROWS]))
        equations = {
            name: attempt(f"coefficients of {name}", partial(self._equation, name))
            for name, procedure in self.procedures.items()
            if is_linear(procedure.learner)
        }
        shown = ranked[:MOST_EFFECTS]
        effects = attempt("effects", partial(effects_of, self.model, data, shown, pool, rows))
        explanation = Explanation(
            output=data.task.output_of(self.board.cases(self.board.best).predicted),
            typical=attempt("effects", partial(self._typical, rows)) or [],
            drivers=drivers,
            effects=effects or [],
            equations={name: each for name, each in equations.items() if each is not None},
            components=attempt("components", partial(components_of, self.model)),
            selection=attempt("selection", self._selection),
            absent=absent,
        )
        return Explained(explanation, as_kept(background, self.model))

    @property
    def _fitted(self) -> dict[str, Model]:
        """The chosen model, or the members of a blend, the heaviest first."""
        blend = self.model.predictor
        if not isinstance(blend, Blend):
            return {self.board.best: self.model}
        return {
            name: structs.replace(member, feature_set=self.procedures[name].feature_set)
            for name, member in blend.members.items()
        }

    def _drivers(self) -> Drivers:
        runner = self.runner.doing("Shuffling columns")
        models = self.split_models
        return find_drivers(
            self.board, self.data, self.splits, models, MOST_COLUMNS_SHUFFLED, runner
        )

    def _typical(self, rows: np.ndarray) -> list[float]:
        predicted = self.model.predict_rows(self.data, rows)
        return self.data.task.outputs(predicted).mean(axis=0).tolist()

    def _equation(self, name: str) -> Equation:
        seed, model = self.board.judging.seed, self._fitted.get(name)
        if model is None and not is_small(self.data):
            raise InputError("on so large a table, only the chosen model is fitted on all rows")
        model = model or refit(name, self.procedures[name], self.data, seed, self.runner)
        return equation_of(model, self.data, seed_for(seed, name), self.board.level)

    def _selection(self) -> Selection | None:
        runner = self.runner.doing("Varying the number of features")
        for name, model in self._fitted.items():
            if selects_forward(model):
                procedure = self.procedures[name]
                return selection_curve(name, procedure, model, self.board, self.data, runner)
        return None


def explain_run(
    contest: Contest, chosen: AnyProcedure, model: Model, runner: Runner
) -> Explained | Callable[[], Explained]:
    """Explain the chosen model; or return what will, where that can wait until it is asked for.

    It can wait for a small table, which is then copied, unless a checkpoint or a cluster is used.
    """
    plan, board = contest.plan, contest.board
    members = model.predictor.members if isinstance(model.predictor, Blend) else [board.best]
    procedures = {
        name: procedure
        for name, procedure in plan.procedures.items()
        if name in members or (is_linear(procedure.learner) and name not in contest.rounds.failures)
    }
    splits, split_models = contest.split_models(chosen)
    explaining = Explaining(board, plan.data, model, procedures, splits, split_models, runner)
    if runner.checkpoint is not None or runner.client is not None or not is_small(plan.data):
        return explaining()
    copy = plan.data.take(np.arange(len(plan.data)))
    return replace(explaining, data=copy, runner=replace(runner, progress=False))


def is_small(data: Dataset) -> bool:
    X = data.X
    return (X.nnz if sparse.issparse(X) else X.size) <= SMALL_TABLE
