"""Writing a file so that a reader finds the old one or the new one, and never half of either."""

import os
import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from heldout.errors import InputError, quote
from heldout.process import on_interrupt


def failure_reason(error: OSError) -> str:
    """What the system says of an error, such as "No space left on device"."""
    return os.strerror(error.errno) if error.errno else str(error)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn the system's errors inside the block into a message that names ``path``."""
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {quote(path, 200)}: {failure_reason(error)}.") from error


@contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """Give a path to write to, which replaces ``path`` once the block has ended well."""
    partial = path.with_name(f".{uuid.uuid4().hex[:12]}.partial{path.suffix}")
    with writing(path), on_interrupt(partial.unlink):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def write_bytes(path: Path, content: bytes) -> None:
    """Write one file."""
    with atomically(path) as partial:
        partial.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    """Write one text file."""
    write_texts({path: text})


def write_texts(texts: Mapping[Path, str]) -> None:
    """Write text files that belong together: none is replaced until all are written."""
    with ExitStack() as stack:
        for path, text in texts.items():
            # Replacing a pipe or a device would destroy it, so it is written to directly.
            is_pipe_or_device = path.exists() and not path.is_file()
            destination = path if is_pipe_or_device else stack.enter_context(atomically(path))
            with writing(path):
                destination.write_text(text, encoding="utf-8", newline="")
