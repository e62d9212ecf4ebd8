"""``training.npz``: the profile of the training rows. It holds hashes and counts, and no row."""

import io
import json
import zipfile
from dataclasses import asdict
from typing import Any

import numpy as np
from msgspec import ValidationError, convert

from heldout.dataset.profile import Profile
from heldout.errors import quote
from heldout.plain_data import FORMAT, from_json
from heldout.storage import upgrade
from heldout.storage.folder import PROFILE, RunFiles
from heldout.summary.format import Versioned, check_format

HASHES = ("rows", "groups", "unlabelled_rows")


def profile_file(profile: Profile) -> bytes:
    """Store the hashes as arrays, and the rest as the bytes of a JSON text, ``facts``."""
    facts = vars(profile) | {"format": FORMAT}
    hashes: dict[str, Any] = {name: facts.pop(name) for name in HASHES}
    text = json.dumps(facts, default=asdict)
    content = io.BytesIO()
    np.savez(content, facts=np.frombuffer(text.encode(), np.uint8), **hashes)
    return content.getvalue()


def read_profile(files: RunFiles) -> Profile:
    content = io.BytesIO(files.read(PROFILE))
    damaged = files.error(PROFILE, "is damaged")
    try:
        with np.load(content, allow_pickle=False) as stored:
            facts = json.loads(stored["facts"].tobytes())
            hashes = {name: stored[name] for name in HASHES if name in stored}
        stored_format = from_json(facts, Versioned).format
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile, ValidationError):
        raise damaged from None
    check_format(stored_format, quote(files.folder / PROFILE, 200))
    try:
        profile = convert(upgrade.profile(facts | hashes), Profile)
    except (ValidationError, LookupError, TypeError):
        raise damaged from None
    if not set(profile.histograms) <= set(profile.compared) <= set(profile.kinds):
        raise damaged
    return profile
