"""The chosen model on labelled rows that played no part in choosing it."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from heldout.analysis.inference.promise import ENDS, against_promise, expected_score
from heldout.analysis.scoreboard import Judging, Scoreboard
from heldout.analysis.tables.subgroups import period_scores
from heldout.api.predict import ask, training_columns
from heldout.api.score import fixed_board, fixed_result
from heldout.checks.evidence import Evidence
from heldout.checks.new_rows.evidence import NewRows
from heldout.checks.run import OF_SCORES, OF_TEST, gravest_first, muted_codes, run_checks
from heldout.checks.survey import Survey
from heldout.dataset.cells import column_kinds, row_hashes
from heldout.dataset.dataset import Dataset, Source, read_dataset, read_subgroups
from heldout.dataset.features import Features, as_column, as_features
from heldout.dataset.fingerprint import digest
from heldout.dataset.profile import Profile, labelled_hashes
from heldout.dataset.target import Target, spelling
from heldout.errors import InputError, quote, quoted
from heldout.metrics.catalogue import MEASURES
from heldout.metrics.custom import Metric
from heldout.predictions import BASELINE, Outcome, Predicted
from heldout.results.result import Result
from heldout.storage import ledger as ledgers
from heldout.storage.held_out import stored_target


def run_test(
    run: Result,
    X: Any,
    y: Any,
    roles: dict[str, Any],
    by: Any,
    metric: str | Metric | None,
    mute: Any,
    ledger: Path | None,
) -> Result:
    summary, training, muted = run._summary, run._training, muted_codes(mute)
    model, metric, X = run.model, metric or run._metric or summary["metric"], as_features(X)
    assert training is not None
    if metric == summary["metric"] and metric not in MEASURES:
        raise InputError(
            f"This run ranks by your own metric {quote(metric)}, which is not stored. Pass it, or "
            "a built-in one, as --metric (metric=)."
        )
    data, source = _read(summary, training, X, y, roles)
    outcomes = {run.best: Outcome(ask(model, data.X, data.target))}
    outcomes.setdefault(BASELINE, Outcome(_baseline(training, data.target)))
    uses = 1 if ledger is None else ledgers.enter(ledger, _test_id(X, data), summary)
    judging = Judging(1 - (1 - summary["level"]) / uses, summary["seed"])  # Bonferroni
    board = fixed_board(data, outcomes, metric, judging, "none: the rows are new")

    expected, sign = expected_score(summary, board.measure.name), board.measure.sign
    promise = {end: expected[end] for end in ENDS}
    promise["verdict"] = against_promise(vars(board.selected), promise, sign)
    periods = _periods(board, promise)
    findings = [
        *run_checks(OF_TEST, NewRows(data, source, training, uses, promise, periods), muted),
        *run_checks(OF_SCORES, Evidence(Survey(data), source, board), muted),
        # A leak that stood in the training data is likely to stand in the test data too.
        *(
            replace(f, message=f"In training: {f.message}", rows=())
            for f in run.findings
            if f.severity == "error" and f.code not in muted
        ),
    ]
    facts = {
        "kind": "test",
        "features": summary["features"],
        "assumed": [],
        "promised": promise | {"run": summary["id"], "level": summary["level"]},
        "uses": uses,
        "period_scores": periods,
        "findings": gravest_first(findings),
        "muted": muted,
    }
    return fixed_result(board, data, source, read_subgroups(by, X, source), facts)


def _read(
    summary: Mapping[str, Any], training: Profile, X: Features, y: Any, given: dict[str, Any]
) -> tuple[Dataset, Source]:
    """Roles are taken from the columns that had them in training, unless they are given."""
    known, notes = stored_target(summary), []
    columns = X.columns if isinstance(X, pd.DataFrame) else ()
    roles = {role: value for role, value in given.items() if value is not None}
    for role, column in summary["roles"].items():
        if role not in roles and column in columns:
            roles[role] = column
        elif role not in roles:
            notes.append(
                f"Training had {role}, and these rows have none, so they count as equal and "
                "independent."
            )
    # As arrays, so that a column may be a role here and still the feature that it was.
    roles = {role: X[v] if isinstance(v, str) and v in columns else v for role, v in roles.items()}
    classes = None if known.classes is None else known.classes.tolist()
    if (
        classes
        and len(classes) > 2
        and known.costs is None
        and (not isinstance(y, str) or y in columns)
    ):
        labels = (X[y] if isinstance(y, str) else as_column(y, "y")).dropna()
        new = labels[known.encode(labels) < 0].unique().tolist()
        if 0 < len(new) < labels.nunique():
            classes += new
            notes.append(
                f"The model never saw {quoted(map(spelling, new))}, and gets all such rows wrong."
            )
    data, source = read_dataset(
        X,
        y,
        task=known.task,
        pos_label=known.pos_label,
        costs=known.cost_table(),
        classes=classes,
        **roles,
    )
    features = training_columns(data.X, training, summary["features"])
    return replace(data, X=features), replace(source, notes=(*source.notes, *notes))


def _baseline(training: Profile, target: Target) -> Predicted:
    if target.classes is None:
        return Predicted(np.full(len(target), training.typical[0]))
    shares = np.pad(training.typical, (0, target.n_classes - len(training.typical)))
    return Predicted(np.full(len(target), target.decide(shares)), np.tile(shares, (len(target), 1)))


def _periods(board: Scoreboard, promise: dict[str, Any]) -> list[dict[str, Any]]:
    """Of many periods one will look bad by chance, so the verdicts are Bonferroni's."""
    shown = period_scores(board)
    level = 1 - (1 - board.level) / max(1, len(shown))
    widened = period_scores(
        Scoreboard(board.study, board.measure, replace(board.judging, level=level))
    )
    return [
        row | {"verdict": against_promise(wide, promise, board.measure.sign)}
        for row, wide in zip(shown, widened, strict=True)
    ]


def _test_id(X: Features, data: Dataset) -> str:
    """Of all that was given, whichever columns this model uses, in any order of rows or columns."""
    if sparse.issparse(X):
        return digest(np.sort(labelled_hashes(data, {})))[:32]
    kinds = dict(sorted(column_kinds(X).items()))
    return digest(np.sort(row_hashes(X, kinds)))[:32]
