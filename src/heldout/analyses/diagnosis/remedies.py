"""The changes that may make a model better, each as a procedure that can be tried."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from heldout.analyses.checks.scores import FOREST
from heldout.analyses.diagnosis.bias_variance import resampled
from heldout.analyses.diagnosis.trials import RemedyKind
from heldout.data.dataset import Dataset
from heldout.data.schemes import Holdout
from heldout.errors import series
from heldout.fitting.assembly import assemble
from heldout.fitting.blending import AnyProcedure, Blending, equal_mixture
from heldout.fitting.complexity import ComplexityGrid, usual_grid
from heldout.fitting.procedure import Procedure
from heldout.fitting.tuning import Tuning
from heldout.learners.base import SMALL_TABLE
from heldout.learners.preparation.prepare import Steps
from heldout.learners.preparation.training import Training
from heldout.model.model import Model
from heldout.seeds import seed_for
from heldout.tasks.metrics.custom import Metric

BAGS, CANDIDATES = 15, 12
SHARES_OF_FEATURES, FEWEST_FEATURES = (0.5, 0.25, 0.1), 4
OTHER_LEARNERS = {"linear": "linear", "forest": FOREST, "extra_boosting": "extra_boosting"}
"""Each built-in, and what a sentence calls it."""


@dataclass(frozen=True, eq=False)
class Remedy:
    kind: RemedyKind
    detail: str
    advice: str
    """What to do, with no full stop."""
    procedure: AnyProcedure | None
    """None for more rows, which are judged by what the second half of the rows brought."""

    @property
    def change(self) -> str:
        return f"{self.kind}: {self.detail}" if self.detail else self.kind


MORE_ROWS = Remedy("more rows", "", "Collect more rows", None)


@dataclass(frozen=True, eq=False)
class Bagging(Blending):
    """A mean of members that are each fitted on a bootstrap sample of their own."""

    def fit(self, training: Training, seed: int) -> Model:
        assert self.mixture is not None
        rng, fitted = np.random.default_rng(seed), {}
        for name, member in self.members.items():
            sample = Training(training.table, resampled(training.rows, training.table, rng))
            fitted[name] = member.fit(sample, seed_for(seed, name))
        return self.model_of(fitted, self.mixture, training)


def at_a_setting(grid: ComplexityGrid, place: int, *, is_simpler: bool) -> Remedy:
    procedure, setting = grid.procedures[place], grid.settings[place]
    if not is_simpler:
        return Remedy("richer", setting, f"Make it more flexible: {setting}", procedure)
    verb = "Prune" if procedure.traits.is_tree else "Regularise"
    return Remedy("simpler", setting, f"{verb} it: {setting}", procedure)


def another_learner(name: str, procedure: AnyProcedure) -> Remedy:
    return Remedy("another learner", name, f"Try another kind of model: {name}", procedure)


def other_learners(own: AnyProcedure, data: Dataset, metric: str | Metric) -> dict[str, Remedy]:
    """Return the built-ins to try in its place, by the names of their outcomes."""
    remedies = {}
    for name, in_words in OTHER_LEARNERS.items():
        other = assemble(name, data, metric)
        is_own = isinstance(own, Procedure) and type(own.learner) is type(other.learner)
        if not (is_own or other.learner.why_unsuited(data)):
            remedies[in_words] = another_learner(name, other)
    return remedies


def changes_to(
    procedure: AnyProcedure, settled: AnyProcedure, data: Dataset, metric: str | Metric
) -> Iterator[Remedy]:
    """Yield the remedies that keep its learner. ``settled`` is it without its search."""
    if isinstance(procedure, Procedure) and isinstance(settled, Procedure):
        yield from _tuned(procedure, data, metric)
        traits = procedure.traits
        if not traits.is_ensemble:
            yield _bagged(settled)
        if not (procedure.takes_encoded_rows or traits.is_tree or traits.is_ensemble):
            advice = "Scale its columns: heldout.Prepared(model)"
            yield Remedy("scaled", "", advice, replace(settled, steps=Steps()))
    has_steps = isinstance(procedure, Procedure) and procedure.steps is not None
    for kept in SHARES_OF_FEATURES if data.X.shape[1] >= FEWEST_FEATURES else ():
        if kept * data.X.shape[1] >= 1:
            fewer = _with_fewer_features(procedure if has_steps else settled, kept)
            advice = f"Keep fewer features: heldout evaluate --select {kept} (select= of Prepared)"
            yield Remedy("fewer features", f"select={kept}", advice, fewer)


def _tuned(procedure: Procedure, data: Dataset, metric: str | Metric) -> Iterator[Remedy]:
    tuning = procedure.tuning or Tuning()
    if tuning.grid or procedure.untuned.searches or not (grid := usual_grid(procedure.untuned)):
        return
    is_slow = procedure.traits.slow or len(data) > SMALL_TABLE
    search = replace(tuning, grid=grid, n_iter=CANDIDATES, cv=Holdout(0.25) if is_slow else 3)
    names = series((path.rpartition("__")[2] for path in grid), limit=12)
    tuned = replace(procedure, tuning=replace(search, metric=metric))
    yield Remedy("tuned", names, f"Tune it: search {names} with heldout.Tuned", tuned)


def _bagged(procedure: Procedure) -> Remedy:
    """Trees are bagged unpruned, which is both quicker and better."""
    is_tree = procedure.traits.is_tree and procedure.takes_encoded_rows
    member = procedure.unrestrained() if is_tree else procedure
    members: Mapping[str, Procedure] = {f"sample {k + 1}": member for k in range(BAGS)}
    tuning = procedure.tuning or Tuning()
    bagging = Bagging(members, tuning, procedure.feature_set, equal_mixture(list(members), tuning))
    what = "unpruned trees" if is_tree else "fits"
    return Remedy("bagged", "", f"Bag it: average {BAGS} {what} on bootstrap samples", bagging)


def _with_fewer_features(procedure: AnyProcedure, kept: float) -> AnyProcedure:
    def selecting(member: Procedure) -> Procedure:
        return replace(member, steps=replace(member.steps or Steps(scale=None), select=kept))

    if isinstance(procedure, Procedure):
        return selecting(procedure)
    members = {name: selecting(member) for name, member in procedure.members.items()}
    return replace(procedure, members=members)
