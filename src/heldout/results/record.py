"""The JSON of a result, each part worked out when it is first read."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import pandas as pd

from heldout.analysis.inference.comparison import comparisons
from heldout.analysis.scoreboard import Scoreboard
from heldout.analysis.tables.catalogue import all_tables
from heldout.analysis.tables.mistakes import residuals, worst_rows
from heldout.analysis.tables.subgroups import period_scores, subgroup_scores
from heldout.storage.held_out import RowNames
from heldout.storage.summary import FORMAT, as_json, versions


def _models(board: Scoreboard) -> list[dict[str, Any]]:
    return [
        {
            "name": name,
            "candidate": name in board.study.candidates,
            "fit_seconds": outcome.fit_seconds,
            "failure": outcome.failure,
            "notes": outcome.notes,
            "fits": outcome.details if any(outcome.details) else [],
        }
        for name, outcome in board.study.outcomes.items()
    ]


def _confusion(board: Scoreboard) -> Any:
    labelled = board.study.outcomes[board.best].held_out.pred is not None
    return board.confusion(board.best) if board.study.target.n_classes and labelled else None


def _subgroups(board: Scoreboard, names: RowNames) -> Any:
    return [] if names.subgroup is None else subgroup_scores(board, names.subgroup, board.measures)


def _worst_rows(board: Scoreboard, names: RowNames) -> list[dict[str, Any]]:
    shown = names.index if names.file_row is None else pd.Index(names.file_row)
    return [row | {"row": shown[row["row"]]} for row in worst_rows(board)]


def _splits(board: Scoreboard) -> dict[str, Any]:
    splits = board.study.splits
    return {
        "kind": splits.kind,
        "description": splits.description,
        "count": len(splits),
        "repeats": splits.repeat[-1] + 1,
        "test_share": splits.test_share,
        "units": board.units.count,
        "unit": board.units.noun,
    }


DERIVED: dict[str, Callable[[Scoreboard], Any]] = {
    "format": lambda board: FORMAT,
    "task": lambda board: board.study.target.task,
    "target": lambda board: board.study.target.name,
    "rows": lambda board: board.study.splits.n_rows,
    "classes": lambda board: board.study.target.classes,
    "pos_label": lambda board: board.study.target.pos_label,
    "costs": lambda board: board.study.target.costs,
    "metric": lambda board: board.measure.name,
    "greater_is_better": lambda board: board.measure.greater_is_better,
    "level": lambda board: board.level,
    "margin": lambda board: board.judging.margin,
    "prefer": lambda board: board.judging.prefer,
    "seed": lambda board: board.judging.seed,
    "splits": _splits,
    "best": lambda board: board.best,
    "chosen_from": lambda board: len(board.rivals),
    "selected": lambda board: board.selected,
    "scores": lambda board: board.scores(),
    "comparisons": comparisons,
    "confusion": _confusion,
    "class_scores": lambda board: (
        board.class_scores(board.best) if board.study.target.n_classes else []
    ),
    "period_scores": period_scores,
    "tables": all_tables,
    "residuals": residuals,
    "models": _models,
    "versions": lambda board: versions(),
}
SET_UP = (
    *("format", "task", "target", "rows", "classes", "pos_label", "costs", "metric"),
    *("greater_is_better", "level", "seed", "splits", "versions"),
)
"""The parts that a diagnosis has too."""
OF_ROWS: dict[str, Callable[[Scoreboard, RowNames], Any]] = {
    "subgroup_scores": _subgroups,
    "worst_rows": _worst_rows,
}


class Record(Mapping[str, Any]):
    def __init__(self, board: Scoreboard, names: RowNames, known: Mapping[str, Any]) -> None:
        self._board, self._names = board, names
        self._parts = as_json({"tree": None, **known})
        self._keys = list(dict.fromkeys([*DERIVED, *OF_ROWS, *self._parts]))

    def __getitem__(self, key: str) -> Any:
        if key not in self._parts:
            part = (
                DERIVED[key](self._board)
                if key in DERIVED
                else OF_ROWS[key](self._board, self._names)
            )
            self._parts[key] = as_json(part)
        return self._parts[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)
