"""``heldout score``."""

from typing import Any

import click

from heldout.cli import options, reading
from heldout.errors import InputError


@click.command(cls=reading.Command)
@click.argument("file")
@click.option("--target", metavar="COL", required=True, help="The column of true values.")
@click.option(
    "--pred",
    metavar="COL",
    multiple=True,
    help="Predicted labels or numbers. Repeat it to compare models.",
)
@click.option(
    "--proba",
    metavar="COL",
    multiple=True,
    help="Probabilities of the positive class; or one model's columns for all classes, as A,B,C.",
)
@click.option("--score", metavar="COL", multiple=True, help="Like --proba, on any scale.")
@click.option("--classes", metavar="A,B,C", help="The classes, in the order of those columns.")
@click.option("--threshold", type=float, help="Call a row positive from this on.")
@options.together(options.group, options.weight, options.judging, options.verdicts, options.output)
@reading.options
def score(file: str, **given: Any) -> None:
    """Judge predictions made by anything."""
    from heldout.api.score import score as judge
    from heldout.cli import folders, steps

    named = folders.named_destination(given["out"], given["force"])
    table = reading.table_from(file, given)
    frame = table.frame
    roles = {"groups": "group", "sample_weight": "weight", "by": "by"}
    columns = {
        role: given[flag] and frame[steps.column(frame, given[flag])]
        for role, flag in roles.items()
    }
    truth = frame[steps.column(frame, given["target"])]
    classes = given["classes"] and [name.strip() for name in given["classes"].split(",")]
    said = {
        f"y_{kind}": _models(frame, given[kind], truth, classes)
        for kind in ("pred", "proba", "score")
    }
    used = (name for models in said.values() for each in (models or {}).values() for name in each)
    table.usable({truth.name, steps.column(frame, given["weight"]), *used})
    judged = steps.judged_by(given)
    judged["pos_label"] = judged["pos_label"] or _class_in_names(
        [*given["proba"], *given["score"]], truth
    )
    result = judge(
        truth,
        classes=classes,
        threshold=given["threshold"],
        margin=given["margin"],
        **said,
        **columns,
        **judged,
    )
    steps.finish(result, given, named, folders.usual_folder(file, result._summary.id))


def _models(frame: Any, entries: tuple[str, ...], truth: Any, classes: list[str] | None) -> Any:
    from heldout.cli.steps import column

    listed = [[entry] if entry in frame.columns else entry.split(",") for entry in entries]
    listed = [[str(column(frame, name)) for name in names] for names in listed]
    if len(listed) > 1 and all(len(names) == 1 for names in listed):
        flat = [names[0] for names in listed]
        named = set(_classes_named(flat, truth))
        if None not in named and len(named) == len(flat) == len(classes or truth.dropna().unique()):
            listed = [flat]  # one model, given a class at a time
    names = [
        each[0] if len(each) == 1 else "model" if len(listed) == 1 else f"{each[0]} ..."
        for each in listed
    ]
    return {name: frame[each] for name, each in zip(names, listed, strict=True)} or None


def _classes_named(columns: list[str], truth: Any) -> list[str | None]:
    from heldout.api.supplied import named_class
    from heldout.dataset.target import read_target

    try:
        target = read_target(truth.dropna())
    except InputError:
        return [None] * len(columns)
    if target.classes is None or target.classes.dtype.kind == "i":  # model_1 does not mean class 1
        columns = [
            name if name.lower().lstrip(".").startswith(("p_", "prob", "pred")) else ""
            for name in columns
        ]
    found = (named_class(name, target) for name in columns)
    return [None if k is None else target.class_names[k] for k in found]


def _class_in_names(columns: list[str], truth: Any) -> str | None:
    """Columns such as ``proba_good`` say which class they are of."""
    named = set(_classes_named([name for name in columns if "," not in name], truth))
    return named.pop() if len(named) == 1 and truth.nunique() == 2 else None
