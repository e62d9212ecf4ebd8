"""``training.npz``: the profile of the training rows. It holds hashes and counts, and no row."""

import io
import json
import zipfile
from dataclasses import asdict
from typing import Any

import numpy as np

from heldout.dataset.profile import Histogram, Profile
from heldout.errors import quote
from heldout.storage.folder import PROFILE, RunFiles
from heldout.summary.format import FORMAT, check_format


def profile_file(profile: Profile) -> bytes:
    facts = asdict(profile) | {"format": FORMAT}
    hashes: dict[str, Any] = {name: facts.pop(name) for name in ("rows", "groups")}
    content = io.BytesIO()
    np.savez(content, facts=np.frombuffer(json.dumps(facts).encode(), np.uint8), **hashes)
    return content.getvalue()


def read_profile(files: RunFiles) -> Profile:
    content = io.BytesIO(files.read(PROFILE))
    try:
        with np.load(content, allow_pickle=False) as stored:
            facts = json.loads(stored["facts"].tobytes())
            facts |= {name: stored[name] for name in ("rows", "groups")}
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
        raise files.error(PROFILE, "is damaged") from None
    check_format(facts.pop("format"), quote(files.folder / PROFILE, 200))
    histograms = {name: Histogram(**each) for name, each in facts["histograms"].items()}
    return Profile(**facts | {"histograms": histograms, "target": Histogram(**facts["target"])})
