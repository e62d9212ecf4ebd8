"""What a run keeps of its training rows: their profile, and a few of them as a background.

``training.npz`` holds hashes and counts, and no row. Contributions are measured against the rows of
``background.parquet``.
"""

import io
import json
import zipfile
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from msgspec import ValidationError, convert

from heldout.data.profile import Profile
from heldout.errors import quote
from heldout.plain_data import FORMAT, from_json
from heldout.run import upgrade
from heldout.run.folder import BACKGROUND, PROFILE, RunFiles
from heldout.run.result_file import Versioned, check_format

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


def background_file(background: pd.DataFrame) -> bytes | None:
    """Return None for cells that Parquet cannot hold, such as a user's own objects."""
    content = io.BytesIO()
    try:
        pq.write_table(pa.Table.from_pandas(background, preserve_index=False), content)
    except (pa.ArrowException, TypeError, ValueError):
        return None
    return content.getvalue()


def read_background(files: RunFiles, n_features: int) -> pd.DataFrame:
    content = pa.BufferReader(files.read(BACKGROUND))
    try:
        background = pq.read_table(content).to_pandas()
    except (OSError, pa.ArrowException, KeyError, TypeError, ValueError):
        raise files.error(BACKGROUND, "is damaged") from None
    if background.shape[1] != n_features or background.empty:
        raise files.error(BACKGROUND, "is damaged")
    return background
