"""A small file that asks for much is read, or refused with its cause, under a cap on memory."""

import gzip
import subprocess
import sys

import pytest
import small_files

import heldout as h
from heldout.data.reading import content

UNDER_A_CAP = """
import resource, sys, psutil, pyarrow
from heldout import InputError, read_table
pyarrow.set_cpu_count(2)
pyarrow.set_io_thread_count(2)
caps = {"v": (resource.RLIMIT_AS, "vms"), "d": (resource.RLIMIT_DATA, "data")}
limit, counted = caps[sys.argv[2]]
cap = getattr(psutil.Process().memory_info(), counted) + int(sys.argv[3])
resource.setrlimit(limit, (cap, cap))
try:
    print(read_table(sys.argv[1]).shape)
except InputError as error:
    print(error)
"""
GROWS = "unpacks to over 500 times its size"
OUTCOMES = {
    "JSON Lines, a new key in each of 70,000 rows": "over 70,000 rows and 70,000 columns",
    "JSON Lines, a new key in each of 3,000 rows": "(3000, 3000)",
    "Parquet that repeats 100 kB": 'without the column "text"',
    "Parquet that repeats 100 kB in lists": 'without the column "text"',
    "gzip of 10 GB": GROWS,
    "bzip2 of 10 GB": GROWS,
    "xz of 10 GB": GROWS,
    "zip of 1 GB": GROWS,
    "workbook with 1 GB of XML": GROWS,
    "workbook that repeats 32 kB": GROWS,
    "workbook of 9 columns, a cell in A1048576": "(30, 9)",
    "workbook of 40 columns, a cell in A1048576": "row 1,048,576 and column AN",
    "workbook with a cell in XFD1048576": "row 1,048,576 and column XFD",
    "sparse ARFF, 30,000 x 30,000": "over 30,000 rows and 30,000 columns",
    "sparse ARFF, 3,000 x 3,000": "(3000, 3000)",
}
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces these caps")


def read_under_cap(path, content, ulimit="d", room=10**9):
    """What reading prints, in a process that may take this many bytes more than its imports."""
    path.write_bytes(content)
    command = [sys.executable, "-c", UNDER_A_CAP, path, ulimit, str(room)]
    ran = subprocess.run(command, capture_output=True, text=True, check=False)
    assert ran.returncode == 0, ran.stderr
    return ran.stdout


@on_linux
@pytest.mark.slow
@pytest.mark.parametrize("ulimit", ["v", "d"])
@pytest.mark.parametrize("name", small_files.FILES)
def test_it_is_read_or_refused_within_a_gigabyte(name, ulimit, tmp_path):
    assert OUTCOMES[name] in read_under_cap(tmp_path / "file", small_files.FILES[name](), ulimit)


@on_linux
@pytest.mark.parametrize("ulimit", ["v", "d"])
def test_the_limit_is_a_quarter_of_what_ulimit_leaves(ulimit, tmp_path):
    printed = read_under_cap(tmp_path / "t.csv", small_files.TEN_MB * 6, ulimit, room=200_000_000)
    assert "It holds more than 50 MB" in printed


def test_the_limit_is_a_quarter_of_what_a_container_allows(tmp_path, monkeypatch):
    (tmp_path / "unlimited").write_text("max\n")
    (tmp_path / "limited").write_text("8000000\n")
    files = [tmp_path / name for name in ("absent", "unlimited", "limited")]
    monkeypatch.setattr(content, "_CONTAINER_LIMITS", files)
    (tmp_path / "t.gz").write_bytes(gzip.compress(small_files.TEN_MB))
    with pytest.raises(h.InputError, match="It holds more than 2 MB"):
        h.read_table(tmp_path / "t.gz")


@pytest.mark.parametrize(
    "pack", [gzip.compress, lambda inner: small_files.zipped({"book.xlsx": [inner]})]
)
def test_a_workbook_inside_an_archive_has_the_same_limits(pack, tmp_path, monkeypatch):
    monkeypatch.setattr(content, "SMALL_BYTES", 1_000_000)
    (tmp_path / "t").write_bytes(pack(small_files.workbook_with(rows=[b"<row/>" * 10**6] * 2)))
    with pytest.raises(h.InputError, match=GROWS):
        h.read_table(tmp_path / "t")
