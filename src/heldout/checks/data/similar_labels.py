"""``similar-labels``: classes or categories that differ only in case, spaces or a full stop."""

import unicodedata
from collections.abc import Iterator

from heldout.checks.evidence import Evidence
from heldout.errors import quote, quoted, series
from heldout.summary.findings import Finding

CODE = "similar-labels"


def check(evidence: Evidence) -> Iterator[Finding]:
    target, survey = evidence.data.target, evidence.survey
    columns = [(c.name, c.levels) for c in survey.features if c not in survey.identifiers]
    found = {}
    for name, labels in [(target.name, target.class_names), *columns]:
        spellings: dict[str, list[str]] = {}
        for label in labels:
            spellings.setdefault(_bare(label), []).append(label)
        if alike := [each for each in spellings.values() if len(each) > 1]:
            found[name] = (
                f"{quote(name)} has {quoted(alike[0])}"
                + f" (and {len(alike) - 1} more such)" * (len(alike) > 1)
            )
    if found:
        message = f"{series(found.values(), limit=3)}. They are kept apart."
        advice = "If they mean the same, spell them the same."
        yield Finding(
            CODE, "warning" if target.name in found else "note", message, advice, tuple(found)
        )


def _bare(label: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", label).casefold().split()).removesuffix(".")
