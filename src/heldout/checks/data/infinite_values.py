"""``infinite-values``: cells that built-in models take as missing."""

from collections.abc import Iterator

import numpy as np

from heldout.checks.evidence import Evidence
from heldout.errors import count, quoted
from heldout.summary.findings import Finding

CODE = "infinite-values"


def check(evidence: Evidence) -> Iterator[Finding]:
    floats = (column for column in evidence.survey.features if column.cells.dtype.kind == "f")
    cells = {c.name: np.isinf(c.cells.to_numpy(dtype=float, na_value=np.nan)) for c in floats}
    found = {name: infinite for name, infinite in cells.items() if infinite.any()}
    if found:
        rows = np.flatnonzero(np.any(list(found.values()), axis=0))
        names = evidence.row_names(rows)
        yield Finding(
            CODE,
            "note",
            f"Infinity in {quoted(found)} ({count(len(rows), 'row')}, first row {names[0]}) "
            "counts as a missing value in heldout's own models.",
            "If it stands for a very large value, write one.",
            tuple(found),
            names,
        )
