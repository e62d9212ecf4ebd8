"""``training.npz``: the profile of the training rows. It holds hashes and counts, and no row."""

import json
import zipfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from heldout.dataset.profile import Histogram, Profile
from heldout.errors import InputError, quote
from heldout.files import atomically
from heldout.summary.format import FORMAT, check_format

FILE = "training.npz"


def write_profile(folder: Path, profile: Profile) -> None:
    facts = asdict(profile) | {"format": FORMAT}
    hashes: dict[str, Any] = {name: facts.pop(name) for name in ("rows", "groups")}
    with atomically(folder / FILE) as partial:
        np.savez(partial, facts=np.frombuffer(json.dumps(facts).encode(), np.uint8), **hashes)


def read_profile(folder: Path) -> Profile:
    try:
        with np.load(folder / FILE, allow_pickle=False) as stored:
            facts = json.loads(stored["facts"].tobytes())
            facts |= {name: stored[name] for name in ("rows", "groups")}
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
        raise InputError(f"{quote(folder / FILE, 200)} is missing or damaged.") from None
    check_format(facts.pop("format"), quote(folder / FILE, 200))
    histograms = {name: Histogram(**each) for name, each in facts["histograms"].items()}
    return Profile(**facts | {"histograms": histograms, "target": Histogram(**facts["target"])})
