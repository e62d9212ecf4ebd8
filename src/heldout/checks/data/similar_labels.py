"""``similar-labels``: classes or categories that differ only in case, spaces or a full stop."""

import unicodedata
from collections.abc import Iterator

from heldout.checks.evidence import Evidence
from heldout.errors import quote, quoted, series
from heldout.summary.findings import Finding

CODE = "similar-labels"


def check(evidence: Evidence) -> Iterator[Finding]:
    target = evidence.data.target
    columns = [(target.name, target.class_names)]
    columns += [(each.name, each.levels) for each in evidence.survey.features_without_identifiers]
    examples = {}
    for name, labels in columns:
        if similar := _similar_sets(labels):
            examples[name] = f"{quote(name)} has {quoted(similar[0])}"
            if len(similar) > 1:
                examples[name] += f" (and {len(similar) - 1} more such)"
    if examples:
        yield Finding(
            CODE,
            "warning" if target.name in examples else "note",
            f"{series(examples.values(), limit=3)}. They are kept apart.",
            "If they mean the same, spell them the same.",
            tuple(examples),
        )


def _similar_sets(labels: list[str]) -> list[list[str]]:
    """Return each set of two or more labels that look like spellings of one."""
    spellings: dict[str, list[str]] = {}
    for label in labels:
        words = unicodedata.normalize("NFKC", label).casefold().split()
        spellings.setdefault(" ".join(words).removesuffix("."), []).append(label)
    return [similar for similar in spellings.values() if len(similar) > 1]
