"""What is particular to PostgreSQL: types, TLS, the pool, and cancelling."""

import datetime as dt
import socket
from decimal import Decimal

import pytest
from flows import UNCHANGED, param, sql, write
from postgres_server import PASSWORD, USER
from serving import until

IS_ENCRYPTED = sql("SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()")
SLEEPING = "wait_event = 'PgSleep'"
TYPED = {
    "32767::smallint": 32767,
    "(-9223372036854775808)::bigint": -(2**63),
    "12345678901234567890.1234567890::numeric": Decimal("12345678901234567890.1234567890"),
    "-0.05::numeric(8, 2)": Decimal("-0.05"),
    "10000::numeric": Decimal(10000),
    "0.1::float8": 0.1,
    "0.1::real": 0.1,
    "true": True,
    "'0001-01-01'::date": dt.date.min,
    "'1969-12-31 23:59:59.999999'::timestamp": dt.datetime.fromisoformat("1969-12-31 23:59:59.999999"),
    "'2027-03-28 02:30+05:30'::timestamptz": dt.datetime(2027, 3, 27, 21, tzinfo=dt.UTC),
    "'\\x00ff5c'::bytea": b"\0\xff\\",
    "E'007\\t\\\\N\\n🌊'::varchar": "007\t\\N\n🌊",
    "''": "",
    "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid": "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11",
    "'04:05:06'::time": "04:05:06",
    "'1 day 02:00'::interval": "1 day 02:00:00",
    "'10.0.0.0/8'::cidr": "10.0.0.0/8",
    "int4range(1, 5)": "[1,5)",
}
ALL_TYPES = "SELECT " + ", ".join(f"{literal} AS c{number}" for number, literal in enumerate(TYPED))


@pytest.mark.parametrize("before", ["", "DELETE FROM stock; "])
def test_types_are_read_intact(flow, postgres, before):
    frame = flow.frame(sql(f"{before}{ALL_TYPES} UNION ALL SELECT {', '.join(['NULL'] * len(TYPED))}"))
    assert frame.rows() == [tuple(TYPED.values()), (None,) * len(TYPED)]


def test_types_are_written_intact(flow, postgres):
    more = """'{"a": [1.10, null]}'::jsonb AS doc, ARRAY['a,"b', NULL] AS texts, ARRAY[[1], [2]] AS grid"""
    postgres.run(f"CREATE TABLE source AS {ALL_TYPES}, {more}; CREATE TABLE copied (LIKE source)")
    postgres.run("INSERT INTO source DEFAULT VALUES")
    flow.run(sql("SELECT * FROM source"), write("copied"), write("made"))
    assert postgres.rows("SELECT copied::text FROM copied") == postgres.rows("SELECT source::text FROM source")
    assert postgres.rows("SELECT * FROM made")[0][: len(TYPED)] == tuple(TYPED.values())


def test_json_arrays_and_enums(flow, postgres):
    postgres.run("CREATE TYPE mood AS ENUM ('calm'); CREATE DOMAIN small AS integer")
    query = """SELECT '{"a": [1]}'::jsonb AS doc, ARRAY['a,b', NULL] AS texts, 'calm'::mood AS mood, 3::small AS n"""
    assert flow.rows(sql(query)) == [{"doc": {"a": [1]}, "texts": ["a,b", None], "mood": "calm", "n": 3}]


@pytest.mark.parametrize(
    "query, cells",
    [
        ("SELECT 1.5 AS n UNION ALL SELECT 2.125", ["1.5", "2.125"]),
        ("SELECT avg(units) AS n FROM stock", ["6.5000000000000000"]),
        (f"SELECT {'9' * 45}.5 AS n", ["9" * 45 + ".5"]),
        ("SELECT 'NaN'::numeric AS n UNION ALL SELECT 1", ["NaN", "1"]),
        ("SELECT 'infinity'::date AS n UNION ALL SELECT '2027-01-02'", ["infinity", "2027-01-02"]),
    ],
)
def test_unusual_values_lose_nothing(flow, postgres, query, cells):
    flow.run(sql(query), {"export": "cells.csv"})
    assert (flow.folder / "cells.csv").read_text().split()[1:] == cells


@pytest.mark.parametrize(
    "kind, value, column, stored",
    [
        ("int", 7, "smallint", "7"),
        ("int", 7, "text", "7"),
        ("decimal", "10.50", "numeric", "10.50"),
        ("float", 0.25, "real", "0.25"),
        ("bool", True, "boolean", "true"),
        ("date", "2027-01-31", "timestamp", "2027-01-31 00:00:00"),
        ("string", "2027-01-31", "date", "2027-01-31"),
        ("string", "a0eebc999c0b4ef8bb6d6bb9bd380a11", "uuid", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"),
        ("datetime", "2027-01-31T09:30:00+01:00", "timestamptz", "2027-01-31 08:30:00+00"),
        ("binary", "AP8=", "bytea", "\\x00ff"),
        ("json", {"a": [1, None]}, "jsonb", '{"a": [1, null]}'),
        ("json", [1, 2], "jsonb", "[1, 2]"),
        ("json", ["a,b", 'c"'], "text[]", '{"a,b","c\\""}'),
        ("int | null", None, "date", None),
    ],
)
def test_parameter_fits_its_column(flow, postgres, kind, value, column, stored):
    script = f"CREATE TABLE t (x {column}); INSERT INTO t VALUES ({{{{ params.x }}}}) RETURNING x::text"
    assert flow.rows(sql(script), params={"x": param(kind, value)}) == [{"x": stored}]


def test_selected_parameters_keep_their_types(flow, postgres):
    query = "SELECT {{ 7 }} AS n, {{ run.date }} - 1 < {{ run.date }} AS earlier, {{ 'a' }} AS text"
    assert flow.rows(sql(query)) == [{"n": 7, "earlier": True, "text": "a"}]


def test_braces_of_the_sql_itself(flow, postgres):
    assert flow.rows(sql("SELECT {% raw %}'{{1},{2}}'{% endraw %}::int[] AS grid")) == [{"grid": [[1], [2]]}]


def test_function_bodies_are_not_split(flow, postgres):
    script = """
        CREATE FUNCTION one() RETURNS int LANGUAGE plpgsql AS $f$ BEGIN RETURN 1; END; $f$;
        CREATE FUNCTION two(int) RETURNS int LANGUAGE sql BEGIN ATOMIC SELECT $1 + 1; END;
        DO $$ BEGIN DELETE FROM stock; END $$;
        SELECT two(one()) AS n, '{"a": 1}'::jsonb ? 'a' AS has
        """
    assert flow.rows(sql(script)) == [{"n": 2, "has": True}]


def test_session_has_the_projects_time_zone(flow, postgres):
    flow.sections["timezone"] = "Asia/Tokyo"
    assert flow.rows(sql("SELECT '2027-01-01 20:00Z'::timestamptz::date AS day")) == [{"day": "2027-01-02"}]


def test_session_state_does_not_reach_the_next_step(flow, postgres):
    flow.connect("db", "postgres", url=postgres.url, max_connections=1)
    flow.sections["timezone"] = "Asia/Tokyo"
    first = sql("CREATE TEMP TABLE stock (n int); SET search_path = nowhere; SET timezone = 'UTC'")
    second = sql("SELECT set_config('search_path', 'nowhere', false), pg_advisory_lock(1)")
    locks = "(SELECT count(*) FROM pg_locks WHERE locktype = 'advisory') AS locks"
    last = sql(f"SELECT count(*) AS n, current_setting('timezone') AS zone, {locks} FROM stock")
    assert flow.rows(first, second, last) == [{"n": 2, "zone": "Asia/Tokyo", "locks": 0}]


def test_pool_is_bounded_and_reused(flow, postgres):
    flow.connect("db", "postgres", url=postgres.url, max_connections=2)
    loop = {"in": list(range(16)), "concurrency": 8, "steps": [sql("SELECT pg_backend_pid() AS pid, pg_sleep(0.01)")]}
    rows = flow.rows({"for_each": loop})
    assert len(rows) == 16 and len({row["pid"] for row in rows}) <= 2


def test_pool_replaces_a_dead_connection(flow, postgres, serve):
    server = serve(flow.define(sql("UPDATE stock SET units = units + 1")))
    for _ in range(2):
        assert server.post("workflows/work/runs?wait=true", {}).expect(200)["status"] == "succeeded"
        (pid,) = postgres.sessions()
        postgres.run(f"SELECT pg_terminate_backend({pid}, 10000)")
    assert postgres.stock() == [("buoy", 11), ("rope", 6)]


def test_timeout_cancels_on_the_server(flow, postgres, serve):
    server = serve(flow.define(sql("SELECT pg_sleep(600)") | {"timeout": "1s"}))
    assert server.post("workflows/work/runs?wait=true", {}).expect(200)["status"] == "failed"
    until(lambda: not postgres.sessions(SLEEPING))


@pytest.mark.parametrize("mode", ["disable", "require"])
def test_cancel_reaches_the_server(flow, postgres, serve, certificates, mode):
    flow.connect("db", "postgres", url=f"{postgres.url}?sslmode={mode}", ca=str(certificates.ca))
    server = serve(flow.define(sql("DELETE FROM stock; SELECT pg_sleep(600)")))
    server.post("workflows/work/runs", {}).expect(202)
    until(lambda: postgres.sessions(SLEEPING))
    flow.project.eddy("runs", "cancel", 1)
    until(lambda: not postgres.sessions("state <> 'idle'"))
    assert postgres.stock() == UNCHANGED


def test_index_is_built_concurrently(flow, postgres):
    flow.run(sql("CREATE INDEX CONCURRENTLY by_units ON stock (units)"))
    assert postgres.rows("SELECT count(*) FROM pg_indexes WHERE indexname = 'by_units'") == [(1,)]


def test_refused_commit_fails_the_step(flow, postgres):
    postgres.run("ALTER TABLE stock ADD UNIQUE (units) DEFERRABLE INITIALLY DEFERRED")
    error = flow.error(sql("UPDATE stock SET units = 1"))
    assert "(units)=(1)" in error and "unknown" not in error
    assert postgres.stock() == UNCHANGED


@pytest.mark.parametrize(
    "options, is_encrypted",
    [("", False), ("?sslmode=disable", False), *((f"?sslmode={mode}", True) for mode in ["require", "verify-full"])],
)
def test_tls_modes(flow, postgres, certificates, options, is_encrypted):
    trusted = {"ca": str(certificates.ca)} if options else {}
    flow.connect("db", "postgres", url=postgres.url + options, **trusted)
    assert flow.rows(IS_ENCRYPTED) == [{"ssl": is_encrypted}]


def test_authority_in_the_url(flow, postgres, certificates):
    flow.sections["connections"]["db"] = {"postgres": f"{postgres.url}?sslmode=verify-ca&sslrootcert={certificates.ca}"}
    assert flow.rows(IS_ENCRYPTED) == [{"ssl": True}]


@pytest.mark.parametrize("mode", ["require", "verify-ca"])
@pytest.mark.parametrize("host, is_trusted", [("127.0.0.1", False), ("localhost", True)])
def test_wrong_certificate_is_refused(flow, postgres, certificates, mode, host, is_trusted):
    url = postgres.url.replace("127.0.0.1", host) + f"?sslmode={mode}"
    flow.connect("db", "postgres", url=url, **({"ca": str(certificates.ca)} if is_trusted else {}))
    assert "certificate" in flow.error(IS_ENCRYPTED)


def test_unix_socket(flow, cluster):
    url = f"postgresql://{USER}:{PASSWORD}@/postgres?host={cluster.folder}&port={cluster.port}"
    flow.connect("db", "postgres", url=url)
    assert flow.rows(sql("SELECT inet_client_addr() AS address")) == [{"address": None}]


def test_wrong_password(flow, postgres):
    flow.environment["SHOP_DATABASE"] = postgres.url.replace(PASSWORD, "not-this-one")
    done = flow.define(sql("SELECT 1")).eddy("connections", "test", "db", code=1)
    assert "password" in done.stderr and "not-this-one" not in done.stdout + done.stderr


def test_silent_server(flow):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        flow.connect("db", "postgres", url=f"postgres://a@127.0.0.1:{silent.getsockname()[1]}/b", timeout="300ms")
        assert "300ms" in flow.error(sql("SELECT 1"))
