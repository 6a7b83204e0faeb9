"""psycopg: every type in text and in binary, prepared statements, batches, COPY and cancellation."""

import json
import sys
import threading
from pathlib import Path
from typing import Any

import psycopg
from psycopg import sql
from psycopg.types import TypeInfo
from psycopg.types.composite import CompositeInfo, register_composite
from psycopg.types.enum import EnumInfo, register_enum
from psycopg.types.json import Json, Jsonb
from steps import finish, step

url = sys.argv[1]
conn = psycopg.connect(url, autocommit=True)
conn.execute(Path("../types.sql").read_bytes())

with step("user-defined types"):
    register_enum(EnumInfo.fetch(conn, "mood"), conn)
    register_composite(CompositeInfo.fetch(conn, "pair"), conn)
    print(TypeInfo.fetch(conn, "positive").regtype)

# psycopg has no binary form of these.
TEXT_ONLY = {"tsvector", "tsquery", "bit(4)", "varbit", "regclass", "regtype", "positive", "macaddr", "money", "point", "jsonpath"}


def parameter(name: str, value: Any) -> Any:
    if isinstance(value, list):
        return [parameter(name, element) for element in value]
    return {"json": Json, "jsonb": Jsonb}[name](value) if isinstance(value, dict) else value


def round_trip(name: str, column: str, source: str, literals: list[str]) -> None:
    conn.execute(f"DROP TABLE IF EXISTS sample; CREATE TABLE sample (v {column})")
    for binary in {False, name not in TEXT_ONLY}:
        for literal in [*literals, None]:
            (value,) = conn.execute(f"SELECT {source}", [literal], binary=binary).fetchone()
            stored = conn.execute("INSERT INTO sample VALUES (%s) RETURNING v, v::text", [parameter(name, value)], binary=binary)
            print(repr(value), stored.fetchone(), [tuple(c)[2:] for c in stored.description])


for name, literals in json.loads(Path("../values.json").read_text()).items():
    with step(name):
        round_trip(name, name, f"%s::text::{name}", literals)
        round_trip(name, f"{name}[]", f"ARRAY[%s::text::{name}, NULL]", literals)

with step("prepared statements"):
    conn.execute("CREATE TABLE item (id int PRIMARY KEY, name text)")
    for n in range(10):
        conn.execute("INSERT INTO item VALUES (%s, %s)", [n, f"item {n}"], prepare=True)
    print(conn.execute("SELECT parameter_types::text FROM pg_prepared_statements WHERE statement LIKE 'INSERT INTO item%'").fetchall())

with step("batches"), conn.cursor() as cursor:
    cursor.executemany("INSERT INTO item VALUES (%s, 'batch') RETURNING id", [[n] for n in range(10, 1000)], returning=True)
    print(cursor.fetchone())
    try:
        with conn.pipeline():
            for n in (1000, 5, 1001):
                conn.execute("INSERT INTO item VALUES (%s)", [n])
    except psycopg.errors.UniqueViolation as e:
        print(e.diag.constraint_name, e.diag.table_name, e.diag.schema_name, e.diag.message_detail)
    print(conn.execute("SELECT count(*) FROM item").fetchone())

with step("cursors and savepoints"), conn.transaction():
    with conn.transaction(force_rollback=True):
        conn.execute("DELETE FROM item")
    with conn.cursor("items", scrollable=True) as cursor:
        cursor.execute("SELECT id FROM item WHERE id > %s ORDER BY id", [2])
        cursor.scroll(10)
        print(cursor.fetchmany(2), sum(n for (n,) in cursor))
    print(list(conn.cursor().stream("SELECT id FROM item ORDER BY id LIMIT 3")))

for form in ("text", "binary"):
    with step(f"COPY as {form}"), conn.cursor() as cursor:
        cursor.execute("TRUNCATE item")
        with cursor.copy(f"COPY item FROM STDIN (FORMAT {form})") as copy:
            copy.set_types(["int4", "text"])
            for row in [(1, "a\tb\\"), (2, None)]:
                copy.write_row(row)
        with cursor.copy(f"COPY item TO STDOUT (FORMAT {form})") as copy:
            copy.set_types(["int4", "text"])
            print(list(copy.rows()))

with step("notifications"), psycopg.connect(url, autocommit=True) as other:
    conn.execute("LISTEN news")
    other.execute(sql.SQL("NOTIFY news, {}").format("it's here"))
    print([n.payload for n in conn.notifies(stop_after=1)])

with step("cancellation"):
    done = threading.Event()

    def keep_canceling() -> None:
        while not done.wait(0.1):
            conn.cancel_safe()

    canceler = threading.Thread(target=keep_canceling)
    canceler.start()
    try:
        conn.execute("SELECT pg_sleep(60)")
        raise AssertionError("the statement was not canceled")
    except psycopg.errors.QueryCanceled as e:
        print(e.diag.message_primary)
    finally:
        done.set()
        canceler.join()
    print(conn.execute("SELECT 'still here'").fetchone())

finish()
