"""The sections of a diagnosis."""

from heldout.digits import decimals, metric_name, number, percent, span
from heldout.report.choices import value_text
from heldout.report.page import Section, Summary, Table

MOST_COLUMNS = 15


def advice(summary: Summary) -> Section | None:
    steps = [(f"{k}.", step) for k, step in enumerate(summary["advice"], 1)]
    return Section("What to try", facts=steps) if steps else None


def learning_curve(summary: Summary) -> Section:
    rows = summary["learning_curve"]
    return _curve(summary, "learning_curve", "training rows", [f"{row['rows']:,}" for row in rows])


def complexity_curve(summary: Summary) -> Section | None:
    values = [value_text(row["value"]) for row in summary["complexity_curve"]]
    return _curve(summary, "complexity_curve", summary["param"], values) if values else None


def bias_variance(summary: Summary) -> Section:
    found = summary["bias_variance"]
    split = any(row["bias"] is not None for row in found)
    parts = ["loss", *(["noise", "bias"] if split else ["bias_and_noise"]), "variance"]
    least = min((row["loss"] for row in found if row["loss"]), default=1)
    places = decimals({"estimate": least, "lower": 0.9 * least, "upper": 1.1 * least})
    rows = [
        [
            value_text(row["value"]) if summary["param"] else summary["model"],
            *(number(row[part], places) for part in parts),
        ]
        for row in found
    ]
    table = Table(
        [summary["param"] or "model", *(p.replace("_", " ") for p in parts)],
        rows,
        "l" + "r" * len(parts),
    )
    loss = "the error rate" if summary["classes"] else "the mean squared error"
    text = ["A bootstrap sample holds about 63% of the rows, so these losses run a little high."]
    return Section(f"Bias and variance of {loss}", table, text, figures=["bias_variance"])


def permutation_test(summary: Summary) -> Section | None:
    if (test := summary["permutation_test"]) is None:
        return None
    shuffles = len(test["shuffled"])
    as_good = round(test["p_value"] * (shuffles + 1)) - 1
    text = (
        f"{as_good:,} of {shuffles:,} shuffles of the target scored as well as the real one: p = "
        f"{test['p_value']:.2g}."
    )
    return Section("Against chance", text=[text], figures=["permutation_test"])


def importance(summary: Summary) -> Section | None:
    if not (found := summary["importance"]):
        return None
    places = decimals(found[0])
    rows = [
        [row["column"], number(row["estimate"], places), span(row, places)]
        for row in found[:MOST_COLUMNS]
    ]
    header = [
        "column",
        f"{metric_name(summary['metric'])} lost",
        f"{percent(summary['level'])} interval",
    ]
    return Section(
        "What shuffling each column costs", Table(header, rows, "lrr"), figures=["importance"]
    )


def _curve(summary: Summary, kind: str, title: str, names: list[str]) -> Section:
    places, points = decimals(summary["score"]), list(zip(names, summary[kind], strict=True))
    rows = [
        [name, number(p["train"], places), number(p["estimate"], places), span(p, places)]
        for name, p in points
    ]
    table = Table(
        [title, "training", "held out", f"{percent(summary['level'])} interval"], rows, "lrrr"
    )
    text = [
        f"At {name}, {point['note'].rstrip('.')}."
        for name, point in points
        if point["estimate"] is None
    ][:3]
    return Section(
        f"{kind.replace('_', ' ').capitalize()} of {metric_name(summary['metric'])}",
        table,
        text,
        figures=[kind],
    )
