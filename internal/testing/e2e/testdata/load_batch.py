"""Applies a batch of `icebergfs follow` to a SQLite file, once, and slowly enough to be killed at it."""

import json
import os
import random
import sqlite3
import sys
import time

db, to = sqlite3.connect(sys.argv[1], timeout=60), os.environ["ICEBERGFS_TO"]
db.executescript("CREATE TABLE IF NOT EXISTS copy (id PRIMARY KEY, n); CREATE TABLE IF NOT EXISTS loaded (name)")
if db.execute("SELECT name FROM loaded").fetchone() != (to,):
    with db:
        for row in map(json.loads, sys.stdin):
            is_gone = row["_change_type"] in ("DELETE", "UPDATE_BEFORE")
            statement = "DELETE FROM copy WHERE id = :id AND n = :n" if is_gone else "INSERT INTO copy VALUES (:id, :n)"
            assert db.execute(statement, row).rowcount == 1, row
        db.execute("DELETE FROM loaded")
        db.execute("INSERT INTO loaded VALUES (?)", [to])
        time.sleep(random.random() / 30)
    time.sleep(random.random() / 30)
