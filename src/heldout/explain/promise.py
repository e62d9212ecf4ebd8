"""What ranges and sets of classes promise, and what they do not."""

from collections.abc import Iterator

from heldout.digits import percent, significant
from heldout.explain.conformal import Conformal
from heldout.summary.set_up import RoleColumns


def promise(conformal: Conformal, level: float, roles: RoleColumns) -> str:
    return " ".join(_sentences(conformal, level, roles))


def _sentences(conformal: Conformal, level: float, roles: RoleColumns) -> Iterator[str]:
    cases = conformal.cases
    if cases.target.classes is None:
        yield f"The ranges hold about {percent(level)} of rows like those of training, on average."
        for side, limit in (("below", conformal.limits.lower), ("above", conformal.limits.upper)):
            if limit is not None:
                yield f"None reaches {side} {significant(limit)}, as no target of training did."
    else:
        yield (
            f"The possible classes hold about {percent(level)} or more of each class's rows, if "
            "they are like those of training."
        )
    if roles.groups is not None:
        yield (
            "That is over the rows of many new groups: those of one group may miss together, and "
            "far more often."
        )
    if roles.time is not None:
        yield (
            "They come from the errors of past periods, and hold only while later ones are like "
            "those. Check them with heldout test."
        )
    if roles.sample_weight is not None:
        yield "Rows count by their weights."
