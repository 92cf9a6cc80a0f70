"""Runs one step: imports the user's module, calls `run`, and commits once eddy has checked the outputs.

Standard input is a socket to eddy. Imports are put off until they are needed, as every step pays for them.
"""

# It runs on the user's interpreter, which may be as old as 3.8.
# ruff: noqa: B905, UP017

from __future__ import annotations

import os
import sys

if sys.path[:1] == [""]:
    del sys.path[0]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

BATCH_CELLS = 20_000
incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(0), "wb")
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)


class OutputError(Exception):
    """A declared output failed its check."""


class Decoding:
    strict, object_hook, object_pairs_hook, array_hook = True, None, None, None
    parse_int, parse_float, parse_constant = int, float, float


scan: Any
encode: Any
try:
    # `json` itself brings `re`, which takes longer to import than all else here takes to run.
    import _json

    scan = _json.make_scanner(Decoding)  # type: ignore[arg-type]
    encode = _json.make_encoder(None, str, _json.encode_basestring_ascii, None, ":", ",", False, False, True)
    quoted = _json.encode_basestring
except (ImportError, AttributeError, TypeError):
    # `_json` is private to CPython, and any version may change it.
    import json

    scan, encode, quoted = json.JSONDecoder().raw_decode, json.JSONEncoder().iterencode, json.encoder.encode_basestring


def from_json(text: str) -> Any:
    return scan(text.lstrip(), 0)[0]


def send(message: object) -> None:
    outgoing.write("".join(encode(message, 0)).encode() + b"\n")
    outgoing.flush()


def receive() -> Any:
    return from_json(incoming.readline().decode() or os._exit(1))


def reader(tag: str) -> Callable[[str], Any]:
    if tag in "sifbj":
        plain: dict[str, Any] = {"s": str, "i": int, "f": float, "b": "true".__eq__, "j": from_json}
        return plain[tag]  # type: ignore[no-any-return]
    import base64
    import datetime
    import decimal

    def time(text: str) -> datetime.datetime:
        """Before 3.11, Python reads no Z, and not every length of fraction."""
        whole, _, fraction = text.rstrip("Z").partition(".")
        return datetime.datetime.fromisoformat(f"{whole}.{fraction:0<6.6}{'+00:00' if text[-1] == 'Z' else ''}")

    others: dict[str, Any] = {"d": decimal.Decimal, "D": datetime.date.fromisoformat, "x": base64.b64decode}
    return others.get(tag, time)  # type: ignore[no-any-return]


def untagged(cell: str | None) -> Any:
    return None if cell is None else reader(cell[0])(cell[1:])


def as_json(value: object) -> str:
    """Decimals keep their digits."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{quoted(str(key))}:{as_json(item)}" for key, item in value.items()) + "}"
    if isinstance(value, (list, tuple, set)):
        return "[" + ",".join(map(as_json, value)) + "]"
    cell = tagged(value)
    if cell is None:
        return "null"
    is_finite = cell[-1].isdigit()
    return cell[1:] if cell[0] in "bj" or (cell[0] in "idf" and is_finite) else quoted(cell[1:])


def tagged(value: Any) -> str | None:
    if isinstance(value, str):
        return "s" + value
    if value is None or type(value).__name__ in ("NaTType", "NAType"):
        return None
    if isinstance(value, bool):
        return "btrue" if value else "bfalse"
    if isinstance(value, int):
        return ("i" if -(2**63) <= value < 2**63 else "d") + str(int(value))
    if isinstance(value, float):
        return "f" + repr(float(value))
    if isinstance(value, (dict, list, tuple, set)):
        return "j" + as_json(value)
    import base64
    import datetime
    import decimal

    if isinstance(value, decimal.Decimal):
        return f"d{value:f}"
    if isinstance(value, datetime.datetime):
        if value.utcoffset() is None:
            return "T" + value.isoformat(" ")
        return "Z" + value.astimezone(datetime.timezone.utc).isoformat().replace("+00:00", "Z")
    if isinstance(value, datetime.date):
        return "D" + value.isoformat()
    if isinstance(value, (bytes, bytearray, memoryview)):
        return "x" + base64.b64encode(value).decode()
    if hasattr(value, "tolist"):
        return tagged(value.tolist())
    if type(value).__str__ is object.__str__:  # type: ignore[comparison-overlap]
        raise TypeError(f"a {type(value).__name__} cannot be a result; return dicts, lists, text, numbers or dates")
    return f"s{value}"


def receive_rows() -> list[dict[str, Any]]:
    send({"say": "want_rows"})
    header = receive()
    columns = list(zip(header["columns"], map(reader, header["tags"])))
    return [
        {name: None if cell is None else read(cell) for (name, read), cell in zip(columns, cells)}
        for batch in iter(receive, None)
        for cells in batch
    ]


def send_table(names: Iterable[object], rows: Iterable[Iterable[object]]) -> None:
    send({"say": "table", "columns": list(map(str, names))})
    batch: list[str | None] = []
    for row in rows:
        batch.extend(map(tagged, row))
        if len(batch) >= BATCH_CELLS:
            send(batch)
            batch = []
    if batch:
        send(batch)
    send([])


def send_result(result: Any) -> None:
    if hasattr(result, "iter_rows"):
        return send_table(result.columns, result.iter_rows())
    if hasattr(result, "itertuples"):
        # pandas writes a missing value as NaN.
        frame = result.astype(object).where(result.notna(), None)
        has_names = any(name is not None for name in frame.index.names)
        frame = frame.reset_index() if has_names else frame
        return send_table(frame.columns, frame.itertuples(index=False))
    if isinstance(result, list) and all(isinstance(row, dict) for row in result):
        names = list(dict.fromkeys(name for row in result for name in row))
        return send_table(names, (map(row.get, names) for row in result))
    send({"say": "value", "json": as_json(result)})


def for_sqlite(cell: str | None) -> object:
    """As eddy stores it."""
    value = untagged(cell)
    if cell and cell[0] == "Z":
        return f"{value:%Y-%m-%dT%H:%M:%S.%fZ}"
    if cell and cell[0] == "d" and len(cell[1:].strip("-0.").replace(".", "")) <= 15:
        return float(value)
    return value if cell is None or cell[0] in "ifbx" else cell[1:]


def answer_queries(conn: Any) -> dict[str, Any]:
    """Until eddy has something else to say."""
    while "query" in (message := receive()):
        try:
            modules = (sys.modules.get(base.__module__.partition(".")[0]) for base in type(conn).__mro__)
            style = next((module.paramstyle for module in modules if hasattr(module, "paramstyle")), "qmark")  # type: ignore[union-attr]
            convert = for_sqlite if style == "qmark" else untagged
            values, cursor = list(map(convert, message["values"])), conn.cursor()
            if style == "qmark":
                cursor.execute(message["query"].replace("\0", "?"), values)
            else:
                cursor.execute(message["query"].replace("%", "%%").replace("\0", "%s"), values)
            rows = [row.values() if isinstance(row, dict) else row for row in cursor.fetchall()]
        except Exception as error:  # noqa: BLE001
            send({"error": str(error).strip()})
        else:
            send_table([column[0] for column in cursor.description], rows)
    return message  # type: ignore[no-any-return]


def check_outputs(conn: Any) -> None:
    send({"say": "check", "is_sqlite": any("sqlite" in base.__module__ for base in type(conn).__mro__)})
    if verdict := answer_queries(conn)["verdict"]:
        raise OutputError(verdict)


class Deferred:
    """Leaves the commit to eddy, which checks the outputs first."""

    execute: Any

    def commit(self) -> None:
        pass

    def close(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        pass

    def rollback(self) -> None:
        self.execute("ROLLBACK TO eddy_task")

    def confirm(self) -> None:
        """After an error that the code caught, a commit might keep only part of its work, or none."""
        try:
            self.execute("RELEASE eddy_task")
        except Exception:  # noqa: BLE001
            problem = "the transaction failed or ended before `run` returned"
            raise SystemExit(f"{problem}; let database errors pass, or call `conn.rollback()` after one") from None


def open_sqlite(path: str) -> tuple[Any, Callable[[], object]]:
    import sqlite3

    class Cursor(sqlite3.Cursor):
        def executescript(self, script: str) -> Any:
            """sqlite3's own would commit first."""
            statement = ""
            for part in script.split(";"):
                statement += part + ";"
                if sqlite3.complete_statement(statement):
                    self.execute(statement)
                    statement = ""
            return self.execute(statement) if statement else self

    class Connection(Deferred, sqlite3.Connection):  # type: ignore[misc]
        def cursor(self, factory: Any = Cursor) -> Any:
            return super().cursor(factory)

        def executescript(self, script: str) -> Any:
            return self.cursor().executescript(script)

    os.makedirs(os.path.dirname(path), exist_ok=True)
    conn = sqlite3.connect(path, timeout=7 * 86400, isolation_level=None, factory=Connection)
    for statement in ["PRAGMA foreign_keys = ON", "BEGIN IMMEDIATE", "SAVEPOINT eddy_task"]:
        conn.execute(statement)
    conn.set_authorizer(lambda action, *_: sqlite3.SQLITE_DENY if action == sqlite3.SQLITE_TRANSACTION else 0)

    def commit() -> None:
        conn.set_authorizer(lambda *_: 0)
        conn.execute("COMMIT")

    return conn, commit


def open_postgres(database: dict[str, Any]) -> tuple[Any, Callable[[], object]]:
    try:
        import psycopg
    except ImportError:
        remedy = "install `psycopg[binary]`, or name a `connect` function"
        raise SystemExit(f"{sys.executable} has no psycopg; {remedy}") from None

    class Connection(Deferred, psycopg.Connection):
        pass

    conn = Connection.connect(database["url"], autocommit=True)
    conn.execute("SELECT set_config('TimeZone', %s, false)", [database["timezone"]])
    if conn.info.server_version >= 140000 and sys.platform == "linux":
        # So that the server gives up a query once this process is killed.
        conn.execute("SET client_connection_check_interval = 500")
    conn.autocommit = False
    conn.add_notice_handler(lambda notice: print(f"{notice.severity}: {notice.message_primary}", file=sys.stderr))
    # A held cursor's query runs at the commit. This one fails, so no commit succeeds until it is closed.
    refusal = "current_setting('eddy commits after its checks, so remove the COMMIT')"
    conn.execute(f"DECLARE eddy_guard CURSOR WITH HOLD FOR SELECT {refusal}; SAVEPOINT eddy_task")

    def commit() -> None:
        conn.execute("CLOSE eddy_guard")
        psycopg.Connection.commit(conn)
        psycopg.Connection.close(conn)

    return conn, commit


def with_tls(database: dict[str, Any]) -> str:
    from urllib.parse import quote, urlencode

    options = {"sslmode": "verify-full" if database["tls"] else "disable"}
    if database["tls"]:
        import ssl

        options["sslrootcert"] = database["ca"] or ssl.get_default_verify_paths().cafile or "system"
    return f"{database['url']}{'&' if '?' in database['url'] else '?'}{urlencode(options, quote_via=quote)}"


def connect(request: dict[str, Any]) -> tuple[Any, Callable[[], object]]:
    database = request["database"]
    if database is None:
        return None, lambda: None
    if "tls" in database:
        database["url"] = with_tls(database)
    if not request["connect"]:
        return open_sqlite(database["path"]) if "path" in database else open_postgres(database)
    import importlib

    sys.path.insert(0, os.path.dirname(request["path"]))
    module, _, function = request["connect"].partition(":")
    conn = getattr(importlib.import_module(module), function or "connect")(database["url"])
    return conn, conn.commit


def load(path: str, source: str) -> Any:
    name = os.path.splitext(os.path.basename(path))[0]
    module = type(sys)(name)
    module.__file__ = path
    sys.modules.setdefault(name, module)
    sys.path.insert(0, os.path.dirname(path))
    exec(compile(source, path, "exec", dont_inherit=True), module.__dict__)  # noqa: S102
    if not callable(getattr(module, "run", None)):
        raise SystemExit(f"{os.path.basename(path)} has no function `run`; add `def run(context):`")
    return module.run


def takes_rows(run: Any) -> bool:
    code = getattr(getattr(run, "__wrapped__", run), "__code__", None)
    return code is not None and code.co_argcount > 1


def describe(error: BaseException, request: dict[str, Any]) -> str:
    """The error first, then the traceback without the runner's own frames."""
    import linecache
    import traceback

    if isinstance(error, SystemExit):
        return error.code if isinstance(error.code, str) else f"the code exited with {error.code}; return instead"
    linecache.cache[request["path"]] = (0, None, request["source"].splitlines(True), request["path"])
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [frame for frame in report.stack if frame.filename != "<string>"]
    lines = "".join(report.format()).replace(os.getcwd() + os.sep, "").strip()
    return f"{type(error).__name__}: {str(error).strip()}\n{lines}" if "\n" in lines else lines


def main() -> None:
    request = receive()
    try:
        conn, commit = connect(request)
        context = request["context"] if conn is None else {**request["context"], "conn": conn}
        if custom := request.get("custom"):
            fields = {name: untagged(cell) for name, cell in custom["fields"].items()}
            context.update(custom, fields=fields, check_outputs=check_outputs)
        run = load(request["path"], request["source"])
        result = run(context, receive_rows()) if takes_rows(run) else run(context)
        if hasattr(result, "__await__"):
            import asyncio

            result = asyncio.run(result)
        result = list(result) if hasattr(result, "__next__") else result
        if isinstance(conn, Deferred):
            conn.confirm()
        send_result(result)
        answer_queries(conn)
        commit()
        send({"say": "committed"})
    except BaseException as error:  # noqa: BLE001
        send({"error": describe(error, request).encode(errors="replace").decode()})


main()
