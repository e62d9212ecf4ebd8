"""Databases to try SQL on. PostgreSQL and MariaDB are real servers, with their default settings."""

import os
import shutil
import socket
import sqlite3
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

import pandas as pd
import pytest

HOST = "127.0.0.1"
TYPES = {
    "sqlite": ("REAL", "REAL", "BOOLEAN", "TIMESTAMP", "TIMESTAMP"),
    "duckdb": ("DOUBLE", "FLOAT", "BOOLEAN", "TIMESTAMP", "TIMESTAMPTZ"),
    "postgres": ("DOUBLE PRECISION", "REAL", "BOOLEAN", "TIMESTAMP", "TIMESTAMPTZ"),
    "mysql": ("DOUBLE", "FLOAT", "BOOLEAN", "DATETIME", "DATETIME"),
}
"""For doubles, singles, booleans, times, and times with a zone."""


class Database:
    def __init__(self, dialect, connection):
        self.dialect, self.cursor = dialect, connection.cursor()

    def load(self, frame):
        """Make the table ``t``, with each row's number in ``n``."""
        frame, mark = frame.assign(n=range(len(frame))), "`" if self.dialect == "mysql" else '"'
        columns = [
            f"{mark}{name.replace(mark, 2 * mark)}{mark} {self._type_of(cells)}"
            for name, cells in frame.items()
        ]
        self.cursor.execute("DROP TABLE IF EXISTS t")
        self.cursor.execute(f"CREATE TABLE t ({', '.join(columns)})")
        if self.dialect == "duckdb":  # which is slow to insert rows one by one
            self.cursor.register("frame", frame)
            self.cursor.execute("INSERT INTO t SELECT * FROM frame")
            return
        places = ", ".join(["?" if self.dialect == "sqlite" else "%s"] * frame.shape[1])
        rows = [list(map(self._value_of, row)) for row in frame.astype(object).to_numpy()]
        self.cursor.executemany(f"INSERT INTO t VALUES ({places})", rows)

    def select(self, expressions):
        self.cursor.execute(f"SELECT {expressions} FROM t ORDER BY n")
        return pd.DataFrame(self.cursor.fetchall(), columns=[d[0] for d in self.cursor.description])

    def _type_of(self, cells):
        double, single, boolean, naive, zoned = TYPES[self.dialect]
        dtype = cells.cat.categories.dtype if cells.dtype == "category" else cells.dtype
        if dtype.kind == "M":
            return zoned if cells.dt.tz else naive
        by_kind = {"f": single if dtype == "float32" else double, "i": "INTEGER", "b": boolean}
        return by_kind.get(dtype.kind, "TEXT")

    def _value_of(self, cell):
        if pd.isna(cell):
            return None
        if not isinstance(cell, pd.Timestamp):
            return cell
        return str(cell.tz_localize(None) if self.dialect == "mysql" else cell)


@contextmanager
def open_database(dialect):
    with CONNECTIONS[dialect]() as connection:
        yield Database(dialect, connection)


def _duckdb():
    return pytest.importorskip("duckdb").connect()


@contextmanager
def _postgres():
    psycopg = pytest.importorskip("psycopg")
    initdb = _program("initdb", *Path("/usr/lib/postgresql").glob("*/bin"))
    with _server_folder() as (folder, user):
        data, port = folder / "data", _free_port()
        create = [initdb, "-D", data, "-U", "test", "-A", "trust", "-E", "UTF8", "--no-sync"]
        serve = [initdb.with_name("postgres"), "-D", data, "-h", HOST, "-p", port, "-k", folder]
        address = {"host": HOST, "port": port, "user": "test", "dbname": "postgres"}
        running = _running(create, serve, folder, user)
        with running, _connected(psycopg, **address, autocommit=True) as connection:
            yield connection


@contextmanager
def _mariadb():
    pymysql = pytest.importorskip("pymysql")
    install, server = _program("mariadb-install-db"), _program("mariadbd", "/usr/sbin")
    with _server_folder() as (folder, user):
        own, port = ["--no-defaults", f"--datadir={folder / 'data'}"], _free_port()
        serve = [server, *own, f"--bind-address={HOST}", f"--port={port}", "--skip-grant-tables"]
        running = _running([install, *own], [*serve, f"--socket={folder / 'socket'}"], folder, user)
        with running, _connected(pymysql, host=HOST, port=port, autocommit=True) as connection:
            connection.cursor().execute("CREATE DATABASE d CHARACTER SET utf8mb4")
            connection.cursor().execute("USE d")
            yield connection


def _program(name, *folders):
    path = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *map(str, folders)]))
    return Path(path).resolve() if path else pytest.skip(f"{name} is not installed")


@contextmanager
def _server_folder():
    """Neither server runs as root."""
    user = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        yield Path(folder), user


def _free_port():
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return probe.getsockname()[1]


@contextmanager
def _running(create, serve, folder, user):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    subprocess.run(list(map(str, create)), check=True, cwd=folder, user=user, **quiet)
    with subprocess.Popen(list(map(str, serve)), cwd=folder, user=user, **quiet) as server:
        try:
            yield
        finally:
            server.terminate()


def _connected(driver, **address):
    deadline = time.monotonic() + 120
    while True:
        try:
            return closing(driver.connect(**address))
        except driver.OperationalError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.1)


CONNECTIONS = {
    "sqlite": lambda: closing(sqlite3.connect(":memory:")),
    "duckdb": _duckdb,
    "postgres": _postgres,
    "mysql": _mariadb,
}
