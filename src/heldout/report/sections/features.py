"""The sections on the features that a reduction made, or that a selection kept."""

from dataclasses import replace

import numpy as np

from heldout.digits import decimals, metric_name, number, share, span
from heldout.errors import count, series
from heldout.report.drivers import explanation_in
from heldout.report.page import Section, TextTable, table_of_numbers
from heldout.report.wording import interval_heading
from heldout.summary.result import ResultSummary

ON_A_SCREEN, IN_A_REPORT = 5, 20
LARGEST_LOADINGS = 3


def components(summary: ResultSummary, *, whole: bool) -> Section | None:
    explanation = explanation_in(summary)
    found = explanation.components if explanation else None
    if found is None:
        return None
    rows, totals = [], np.cumsum(found.shares)
    for k, loadings in enumerate(found.loadings[: IN_A_REPORT if whole else ON_A_SCREEN]):
        largest = np.argsort(-np.abs(loadings), kind="stable")[:LARGEST_LOADINGS]
        features = ", ".join(f"{found.features[j]} {loadings[j]:+.2f}" for j in largest)
        rows.append([str(k + 1), share(found.shares[k], 1), share(totals[k], 1), features])
    table = TextTable(["component", "variance", "so far", "largest loadings"], rows, "lrrl")
    text = (
        f"The model takes {count(len(totals), 'component')}, with {totals[-1]:.1%} of the variance."
    )
    return Section("Principal components", table, [text], figures=["scree"])


def selection(summary: ResultSummary) -> Section | None:
    explanation = explanation_in(summary)
    found = explanation.selection if explanation else None
    if found is None:
        return None
    sizes = [point.features for point in found.curve]
    kept = sizes.index(len(found.order))
    places = decimals(found.curve[kept])
    rows = [
        [number(point.features, 0), number(point.estimate, places), span(point, places)]
        for point in found.curve
    ]
    table = table_of_numbers(
        ["features", metric_name(summary.metric), interval_heading(summary)], rows
    )
    text = (
        f"On all rows, {found.model} adds {series(found.order, limit=12)}, in that order. For the "
        "scores, each split selected its own features."
    )
    return Section("Forward selection", replace(table, marked=kept), [text], figures=["selection"])
