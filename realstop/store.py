"""The owner's SQLite file. `PRAGMA user_version` is the number of the last migration applied."""

import os
import sqlite3

from realstop.errors import RealStopError
from realstop.home import ensure_home

DATABASE = "realstop.db"
MIGRATIONS = os.path.join(os.path.dirname(__file__), "migrations")


def connect(timeout: float = 5.0) -> sqlite3.Connection:
    """Open the database in autocommit mode, migrated. `timeout` bounds each wait for a lock."""
    path = os.path.join(ensure_home(), DATABASE)
    database = sqlite3.connect(path, timeout=timeout, isolation_level=None)
    try:
        database.row_factory = sqlite3.Row
        database.execute("PRAGMA secure_delete = ON")
        _migrate(database, path)
    except BaseException:
        database.close()
        raise
    return database


def _version(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def _migrate(database: sqlite3.Connection, path: str) -> None:
    scripts = sorted(name for name in os.listdir(MIGRATIONS) if name.endswith(".sql"))
    version = _version(database)
    if version > len(scripts):
        raise RealStopError(f"{path} was written by a newer RealStop (format {version}). Upgrade to open it.")
    if version == len(scripts):
        return
    database.execute("BEGIN IMMEDIATE")
    # Read again under the lock: another hook may have migrated meanwhile.
    for name in scripts[_version(database) :]:
        with open(os.path.join(MIGRATIONS, name), encoding="utf-8") as script:
            statement = ""
            for line in script:  # executescript would commit, and let go of the lock
                statement += line
                if sqlite3.complete_statement(statement):
                    database.execute(statement)
                    statement = ""
    database.execute(f"PRAGMA user_version = {len(scripts)}")
    database.execute("COMMIT")
