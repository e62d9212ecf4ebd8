"""The ledger: which models have been scored on which test data.

Each entry is a file of its own, so that commands that run at once lose none.
"""

import json
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from heldout.files import write_text
from heldout.storage.summary import FORMAT

FOLDER = "heldout-ledger"


def enter(ledger: Path, test_id: str, summary: Mapping[str, Any]) -> int:
    """Returns how many distinct models this test data has now been used for."""
    entry = ledger / test_id / f"{summary['model_id']}.json"
    if not entry.exists():
        facts = {"model": summary["best"], "run": summary["id"]}
        when = datetime.now(UTC).isoformat(timespec="seconds")
        write_text(entry, json.dumps({"format": FORMAT, **facts, "first_scored": when}) + "\n")
    return len(list(entry.parent.glob("[0-9a-f]*.json")))
