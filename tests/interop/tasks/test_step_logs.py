"""What commands, Python and PostgreSQL print: streamed, capped, and without secrets."""

import base64
import json

import pytest
from flows import sql, transaction
from postgres_server import PASSWORD
from scripted_web import Answer
from serving import until

SECRET = "s3cret-of-the-harbour"


@pytest.mark.parametrize("kind", ["shell", "python"])
def test_lines_show_while_the_step_runs(flow, serve, kind):
    code = "import sys, time\ndef run(context):\n print('hauled'); print('aside', file=sys.stderr); time.sleep(300)"
    step = flow.python(code) if kind == "python" else {"shell": "echo hauled; echo aside >&2; sleep 300"}
    server = serve(flow.define(step | {"id": "haul"}))
    server.post("workflows/work/runs", {}).expect(202)
    until(lambda: all(word in json.dumps(server.get("runs/1/logs")) for word in ["hauled", "aside"]))
    server.kill()
    assert any("haul " in line and "hauled" in line for line in flow.logs().replace(":", " ").splitlines())


def notice(text, then=""):
    return f"DO $$ BEGIN RAISE NOTICE '{text}'; {then} END $$"


def test_notices_of_postgres_are_logged_under_their_step(flow, postgres):
    flow.error(
        sql(notice(f"moored {PASSWORD}")) | {"id": "first"},
        transaction(sql(notice("loaded")) | {"id": "inner"}),
        sql(notice("sinking", then="PERFORM 1 / 0;")) | {"id": "last"},
    )
    lines = [line for line in flow.logs().splitlines() if "NOTICE" in line or "WARNING" in line]
    expected = [("first", "NOTICE: moored ***"), ("inner", "NOTICE: loaded"), ("last", "NOTICE: sinking")]
    assert all(step in line and text in line for line, (step, text) in zip(lines, expected, strict=True))


def test_notices_on_the_connection_of_python_are_logged(flow, postgres):
    flow.run(flow.python(f"def run(context): context['conn'].execute({notice('hauled')!r})", connection="db"))
    assert "NOTICE: hauled" in flow.logs()


def test_log_keeps_order_and_odd_bytes(flow):
    flow.run({"shell": r"printf 'one\r\ntwo \377\nthree' >&2"})
    logs = flow.logs()
    assert logs.index("one") < logs.index("two \ufffd") < logs.index("three")


def test_every_attempt_is_logged(flow):
    flow.error({"shell": "echo . >> n; echo try $(wc -l < n); false", "retry": {"attempts": 3}})
    assert all(f"try {number}" in flow.logs() for number in (1, 2, 3))


@pytest.mark.parametrize("flood", ["yes $(seq -s- 30) | head -c 5000000", "head -c 5000000 /dev/zero | tr '\\0' x"])
def test_flood_is_capped_and_the_end_is_in_the_error(flow, flood):
    error = flow.error({"shell": f"{flood} >&2; printf '\\nlast words\\n' >&2; exit 1"})
    assert "last words" in error and len(error) < 10_000
    assert len(flow.logs()) < 2 << 20


def test_run_is_capped(flow):
    flow.run({"for_each": {"in": list(range(24)), "steps": [{"shell": "yes $(seq -s- 200) | head -c 1000000 >&2"}]}})
    assert 10 << 20 < len(flow.logs()) < 19 << 20


@pytest.mark.parametrize(
    "name, options, in_log, in_value",
    [
        ("API_TOKEN", {}, False, False),
        ("REGION", {}, False, True),
        ("REGION", {"default": "north"}, True, True),
        ("REGION", {"default": "north", "secret": True}, False, False),
        ("SORT_KEY", {"secret": False}, True, True),
    ],
)
def test_which_settings_are_masked(flow, name, options, in_log, in_value):
    flow.environment[name] = SECRET
    value = flow.value({"shell": {"run": 'echo "is $X"', "env": {"X": {"env": name, **options}}}})
    assert (SECRET in flow.logs(), SECRET in value) == (in_log, in_value)


def test_secret_in_pieces_is_masked(flow):
    flow.project.write("key.pem", f"{SECRET}\nsecond-line-of-it\n")
    command = 'printf s3cret-of; sleep 0.2; echo -the-harbour; echo "$KEY"; printf "%065530d%s" 0 "$KEY"'
    flow.run({"shell": {"run": command, "env": {"KEY": {"file": "key.pem"}}}})
    assert not any(piece in flow.logs() for piece in ["s3cret", "harbour", "second-line"])


def test_password_is_nowhere(flow, postgres, web, smtp, serve):
    """It appears in output, a value, a traceback, a database's error and a reply."""
    flow.mail_to(smtp)
    flow.environment["API_PASSWORD"] = SECRET
    flow.connect("api", "http", url=web.url, auth={"user": "eddy", "password": {"env": "API_PASSWORD"}})
    basic = base64.b64encode(f"eddy:{SECRET}".encode()).decode()
    web.answers(lambda request: Answer(401, f"{SECRET} in {request.headers['Authorization']}".encode()))
    postgres.run(f"UPDATE stock SET item = '{PASSWORD}' WHERE item = 'rope'")
    env = {"URL": {"env": "SHOP_DATABASE"}, "WORD": {"env": "API_PASSWORD"}}
    steps = [
        {"shell": {"run": 'echo "$URL $WORD"', "env": env}},
        flow.python("def run(context): return context", "echo.py", env=env),
        {"shell": {"run": 'echo "$URL $WORD" >&2; exit 1', "env": env}},
        flow.python("def run(context):\n    print(context)\n    raise ValueError(context)", env=env),
        sql("SELECT item::int FROM stock WHERE units = 4"),
        sql("SELECT 1", outputs=[{"name": "stock", "validation_queries": ["TABLE stock"]}]),
        {"http": {"connection": "api"}},
    ]
    alert = {"on_error": "continue", "needs": [], "on_failure": [{"email": "ops@example.test"}]}
    server = serve(flow.define(*(step | alert for step in steps)))
    server.post("workflows/work/runs?wait=true", {}).expect(200)
    assert len(smtp.mails) == 5

    paths = ["runs", "runs/1", "runs/1/logs", "events", "chains"]
    seen = {path: json.dumps(server.get(path)).encode() for path in paths}
    server.stop()
    flow.project.eddy("backup", flow.folder / ".eddy/backup")
    seen |= {path: path.read_bytes() for path in flow.folder.glob(".eddy/**/*") if path.is_file()}
    seen |= {mail["Message-ID"]: (mail.body() + mail.body("html")).encode() for mail in smtp.mails}
    seen["server's log"] = server.log.encode()
    assert b"***" in seen["runs/1/logs"]
    assert [(word, at) for word in [SECRET, PASSWORD, basic] for at in seen if word.encode() in seen[at]] == []
