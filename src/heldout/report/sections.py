"""The sections of a result's report. One that does not apply is None."""

from dataclasses import replace
from typing import Any

import numpy as np

from heldout.dataset.target import spelling
from heldout.digits import (
    decimals,
    metric_name,
    number,
    p_value,
    percent,
    seconds,
    span,
    with_interval,
)
from heldout.errors import count, series
from heldout.report.headline import ranked_scores
from heldout.report.page import Section, Summary, Table

MOST_CLASSES_IN_A_TABLE = 7
KEY_METRICS = (
    *("accuracy", "balanced_accuracy", "sensitivity", "specificity", "precision"),
    *("roc_auc", "log_loss", "rmse", "mae", "r2"),
)


def leaderboard(summary: Summary) -> Section:
    scores, models = ranked_scores(summary), {model["name"]: model for model in summary["models"]}
    verdicts = {row["model"]: row["verdict"] for row in summary["comparisons"]}
    places = decimals(summary["selected"])
    chosen = "chosen" if summary["chosen_from"] > 1 or summary["splits"]["kind"] != "fixed" else ""
    verdicts[summary["best"]] = chosen
    columns = {
        "model": list(scores),
        metric_name(summary["metric"]): [
            number(score["estimate"], places) for score in scores.values()
        ],
        f"{percent(summary['level'])} interval": [span(score, places) for score in scores.values()],
    }
    if summary["splits"]["kind"] != "fixed":
        columns["training"] = [number(score["train"], places) for score in scores.values()]
    if summary["kind"] == "tree":
        sizes = ([fit["leaves"] for fit in models[name]["fits"]] for name in scores)
        columns["leaves"] = [number(float(np.mean(each)), 1) if each else "-" for each in sizes]
    elif summary["splits"]["kind"] != "fixed":
        columns["fit time"] = [seconds(models[name]["fit_seconds"]) for name in scores]
    last = [verdicts.get(name, score["note"].split(":")[0]) for name, score in scores.items()]
    rows = list(zip(*columns.values(), last, strict=True))
    header = [*columns, "verdict" if any(last) else ""]
    table = Table(
        header, rows, "l" + "r" * (len(columns) - 1) + "l", list(scores).index(summary["best"])
    )
    remarks: dict[str, list[str]] = {}
    for name, score in scores.items():
        own = [score["note"]] if score["note"] and score["estimate"] is not None else []
        for remark in [*own, *models[name]["notes"]]:
            remarks.setdefault(remark.rstrip("."), []).append(name)
    text = [f"{series(names)}: {remark}." for remark, names in remarks.items()]
    return Section("Held-out scores", table, text, figures=["leaderboard"])


def comparisons(summary: Summary) -> Section | None:
    found = summary["comparisons"]
    if not found:
        return None
    places = decimals(summary["selected"])
    rows = [
        [
            r["model"],
            number(r["difference"], places, signed=True),
            span(r, places, signed=True),
            p_value(r["p_value"]),
            r["verdict"],
        ]
        for r in found
    ]
    header = [
        "model",
        "difference",
        f"{percent(summary['level'])} interval",
        "adjusted p",
        "verdict",
    ]
    text = ["The p-values allow for all pairs of models; the intervals do not."] * (len(found) > 1)
    return Section(f"Against {summary['best']}", Table(header, rows, "lrrrl"), text)


def all_metrics(summary: Summary) -> Section:
    own = [row for row in summary["scores"] if row["model"] == summary["best"]]
    rows = [
        [
            metric_name(r["metric"]),
            number(r["estimate"], decimals(r)),
            span(r, decimals(r)),
            r["method"],
        ]
        for r in own
        if r["estimate"] is not None
    ]
    header = ["metric", "estimate", f"{percent(summary['level'])} interval", "method"]
    notes: dict[str, list[str]] = {}
    for row in own:
        notes.setdefault(row["note"], []).append(metric_name(row["metric"]))
    text = [f"{series(names, limit=20)}: {note}." for note, names in notes.items() if note]
    if summary["classes"] and len(summary["classes"]) > 2:
        text.append("Metrics of one class against the rest are averaged over the classes.")
    return Section(f"All scores of {summary['best']}", Table(header, rows, "lrrl"), text)


def by_class(summary: Summary) -> Section | None:
    rows = summary["class_scores"]
    if all(row["estimate"] is None for row in rows if row["metric"] == "sensitivity"):
        return None
    return Section("By class", _by(rows, "class", ["sensitivity", "precision", "f1"]))


def by_subgroup(summary: Summary) -> Section | None:
    second = "mae" if summary["classes"] is None else "accuracy"
    rows, metrics = summary["subgroup_scores"], list(dict.fromkeys([summary["metric"], second]))
    return Section("By subgroup", _by(rows, "subgroup", metrics)) if rows else None


def by_period(summary: Summary) -> Section | None:
    rows = summary["period_scores"]
    return (
        Section("By period", _by(rows, "period", [summary["metric"]]), figures=["periods"])
        if rows
        else None
    )


def _by(rows: list[dict[str, Any]], key: str, metrics: list[str]) -> Table:
    cells: dict[str, list[str]] = {}
    for metric in metrics:
        own = [row for row in rows if row["metric"] == metric]
        places = int(np.median([decimals(row) for row in own]))
        for row in own:
            size = [f"{row['rows']:,}"] if "rows" in row else []
            cells.setdefault(spelling(row[key]), size).append(with_interval(row, places))
    header = [key, *["rows"] * ("rows" in rows[0]), *map(metric_name, metrics)]
    if "verdict" in rows[0]:
        header.append("promise")
        for row in rows:
            cells[row[key]].append(row["verdict"])
    return Table(
        header, [[name, *row] for name, row in cells.items()], "l" + "r" * (len(header) - 1)
    )


def tree(summary: Summary) -> Section | None:
    found = summary["tree"]
    if found is None:
        return None
    size = count(found["size"], *(("leaf", "leaves") if found["form"] == "tree" else ("rule",)))
    text = ["Counts and shares are of the training rows, and so flatter it."]
    if found["shown"] < found["size"]:
        text.append(f"{found['shown']} are shown; heldout.load(RUN).model.export_text() gives all.")
    pruned = "not pruned" if found["pruning"] == "none" else f"pruned by {found['pruning']}"
    return Section(
        f"The {found['form']} on all rows: {size}, {pruned}",
        text=text,
        listing=found["lines"],
        figures=["tree", "pruning_path"],
    )


def key_metrics(summary: Summary) -> Section:
    own = [row for row in summary["scores"] if row["model"] == summary["best"]]
    wanted = set(KEY_METRICS) - {summary["metric"]}
    if summary["pos_label"] is None:
        wanted -= {"sensitivity", "specificity", "precision"}
    else:
        wanted -= {"balanced_accuracy"}
    facts = [
        (metric_name(row["metric"]), with_interval(row))
        for row in own
        if row["metric"] in wanted and row["estimate"] is not None
    ]
    return Section(f"Other scores of {summary['best']}", facts=facts)


def confusion(summary: Summary) -> Section | None:
    if summary["confusion"] is None:
        return None
    counts, names = np.array(summary["confusion"]), [spelling(c) for c in summary["classes"]]
    places = 0 if np.allclose(counts, counts.round()) else 1
    how = ["weighted"] * ("sample_weight" in summary["roles"])
    if summary["splits"]["repeats"] > 1:
        how.append(f"mean of {summary['splits']['repeats']} repeats")
    suffix = f" ({', '.join(how)})" if how else ""
    if len(names) <= MOST_CLASSES_IN_A_TABLE:
        labels = heads = names
        if sum(max(len(name), 7) + 2 for name in names) + max(18, *map(len, names)) > 78:
            heads = [f"({k + 1})" for k in range(len(names))]
            labels = [f"{head} {name}" for head, name in zip(heads, names, strict=True)]
        rows = [
            [label, *(number(c, places) for c in row)]
            for label, row in zip(labels, counts, strict=True)
        ]
        table = Table(["actual \\ predicted", *heads], rows, "l" + "r" * len(names))
        return Section(f"Confusion matrix of {summary['best']}{suffix}", table)
    mistakes = counts * (1 - np.eye(len(names)))
    worst = np.argsort(-mistakes, axis=None, kind="stable")[:6]
    rows = [
        [names[a], names[p], number(counts[a, p], places), f"{counts[a, p] / counts[a].sum():.0%}"]
        for a, p in zip(*np.unravel_index(worst, counts.shape), strict=True)
        if mistakes[a, p] > 0
    ]
    table = Table(["actual", "predicted", "rows", "of the class"], rows, "llrr")
    return Section(f"Commonest confusions of {summary['best']}{suffix}", table) if rows else None


def confusion_figure(summary: Summary) -> Section | None:
    """With the commonest confusions beside it, where they are hard to find by eye."""
    found = confusion(summary)
    if found is None or len(summary["classes"]) <= MOST_CLASSES_IN_A_TABLE:
        found = Section(found.title if found else "Confusion matrix")
    title = found.title.replace("Commonest confusions", "Confusion matrix")
    return replace(found, title=title, figures=["confusion_matrix"])


def worst_rows(summary: Summary) -> Section | None:
    found = summary["worst_rows"]
    if not found:
        return None
    show = (
        spelling
        if summary["classes"]
        else lambda value: f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    )
    header = [
        "row",
        "actual",
        "predicted",
        *["probability of the actual"] * (found[0]["proba"] is not None),
    ]
    rows = [
        [str(r["row"]), show(r["actual"]), show(r["predicted"]), number(r["proba"], 3)][
            : len(header)
        ]
        for r in found
    ]
    text = [
        "Look at these first for wrong targets, and for cases that the columns do not describe."
    ]
    return Section(
        f"The rows that {summary['best']} gets most wrong",
        Table(header, rows, "lrrr"[: len(header)]),
        text,
    )
