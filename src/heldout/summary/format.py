"""All that ``result.json`` holds: a summary, and a list of the other files."""

import json
from typing import Any

from msgspec import Struct, ValidationError, field

from heldout.analyses.set_up import SetUp
from heldout.analyses.summary import SUMMARY_OF_VERB, EvaluationSummary, Summary
from heldout.errors import InputError
from heldout.plain_data import FORMAT, PositiveCount, as_json, from_json
from heldout.storage import upgrade
from heldout.summary.consistency import inconsistencies


class Versioned(Struct, frozen=True):
    """The one key that stored JSON has in every format, past or future."""

    format: PositiveCount


class StoredModel(Struct, frozen=True, omit_defaults=True):
    """The file that holds the model, or the reason why there is none."""

    file: str | None
    estimator: str | None = None
    scikit_learn: str | None = field(name="scikit-learn", default=None)
    reason: str | None = None


class Manifest(Struct, frozen=True):
    """What ``result.json`` says of the other files in its folder. It is no part of the summary."""

    stored_model: StoredModel | None = None
    files: dict[str, str] = {}
    """The digest of each file, by its name."""


def dumps(value: Any) -> str:
    """Return the JSON text of a summary, or of any other value that ``as_json`` takes."""
    return json.dumps(as_json(value), indent=1, allow_nan=False) + "\n"


def check_format(stored: int, subject: str) -> None:
    if stored > FORMAT:
        raise InputError(
            f"{subject} has format {stored}, and this version reads up to {FORMAT}. "
            "Upgrade heldout."
        )


def parse_stored(data: Any, subject: str) -> tuple[Summary, Manifest]:
    """Convert the parsed JSON of a ``result.json``, which ``subject`` names in messages.

    Raises ``msgspec.ValidationError`` with the cause if it is damaged.
    """
    check_format(from_json(data, Versioned).format, subject)
    summary = from_json(upgrade.summary(data), SUMMARY_OF_VERB[from_json(data, SetUp).kind])
    manifest = from_json(data, Manifest)
    for problem in inconsistencies(summary):
        raise ValidationError(problem)
    if isinstance(summary, EvaluationSummary) and manifest.stored_model is None:
        raise ValidationError("it does not say where the model is, in `stored_model`")
    return summary, manifest
