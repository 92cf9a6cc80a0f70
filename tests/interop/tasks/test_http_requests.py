"""The `http` step: what it sends, when it tries again, and where it may go."""

import base64
import email.utils
import ssl
import time
from urllib.parse import parse_qsl, unquote

import pytest
from flows import HOSTILE, param
from mail_servers import HANG_UP, SILENCE, Tokens
from scripted_web import Answer, busy
from serving import until

TEXT = {"text": param("string", HOSTILE)}


def call(url=None, **fields):
    return {"http": ({"url": url} if url else {}) | fields}


@pytest.fixture
def api(flow, web):
    """Declares the connection `api`, and gives a step that uses it."""

    def connect(url=None, **fields):
        flow.connect("api", "http", url=f"{web.url}/v1", **fields)
        return call(url, connection="api")

    return connect


def test_values_stay_data(flow, web):
    query = {"q": "{{ params.text }}", "none": None, "tag": ["a", "b"]}
    url = web.url + "/items/{{ params.text }}?in={{ 'a&b=c' }}&{{ 'x=1' | safe }}"
    flow.run(call(url, query=query, json={"text": "{{ params.text }}", "n": ["{{ 2 }}", 1.5]}), params=TEXT)
    (request,) = web.requests
    assert [unquote(segment) for segment in request.route.split("/")] == ["", "items", HOSTILE]
    assert request.pairs == [("in", "a&b=c"), ("x", "1"), ("q", HOSTILE), ("tag", "a"), ("tag", "b")]
    assert (request.command, request.headers["Content-Type"]) == ("POST", "application/json")
    assert request.json == {"text": HOSTILE, "n": [2, 1.5]}


def test_other_bodies(flow, web):
    plain = call(web.url, method="put", body="a,{{ 1 }}", headers={"Content-Type": "text/csv"})
    steps = call(web.url, form={"text": "{{ params.text }}"}), plain, call(web.url, json="{{ rows }}")
    assert flow.rows(flow.csv("price\n10.50\n"), *steps, params=TEXT) == [{"price": 10.5}]
    form, put, rows = web.requests
    assert parse_qsl(form.body.decode()) == [("text", HOSTILE)]
    assert (put.command, put.headers.get_all("Content-Type"), put.body) == ("PUT", ["text/csv"], b"a,1")
    assert rows.body == b'[{"price":10.50}]'


def test_line_break_starts_no_header(flow, web):
    step = call(web.url, headers={"X-Note": "{{ params.text }}"})
    flow.define(step, params={"text": param("string", "a\r\nX-Admin: yes")}).eddy("run", "work", code=None)
    assert not any(web.sent("X-Admin"))


@pytest.mark.parametrize(
    "url, path", [(None, "/v1"), ("orders", "/v1/orders"), ("/orders", "/v1/orders"), ("orders?a=1", "/v1/orders?a=1")]
)
def test_address_is_relative_to_the_connection(flow, web, api, url, path):
    flow.run(api(url))
    assert web.paths == [path]


@pytest.mark.parametrize("url", ["OTHER/x", "{{ 'OTHER' | safe }}", "orders/{{ '..' }}/admin", "{{ '.' }}/x"])
def test_address_cannot_leave(flow, web, new_web, api, url):
    other = new_web()
    flow.error(api(url.replace("OTHER", other.url), auth={"bearer": "harbour-pass"}))
    assert web.requests == other.requests == []


@pytest.mark.parametrize(
    "fields, header, value",
    [
        ({"auth": {"bearer": {"env": "API_TOKEN"}}}, "Authorization", "Bearer harbour-pass"),
        ({"auth": {"user": "a", "password": "b:c"}}, "Authorization", f"Basic {base64.b64encode(b'a:b:c').decode()}"),
        ({"headers": {"X-Api-Key": {"env": "API_TOKEN"}}}, "X-Api-Key", "harbour-pass"),
    ],
)
def test_sign_in(flow, web, api, fields, header, value):
    flow.environment["API_TOKEN"] = "harbour-pass"
    flow.run(api(**fields))
    flow.project.eddy("connections", "test", "api")
    assert web.sent(header) == [value] * 2
    web.answers(Answer(401))
    assert "401" in flow.project.eddy("connections", "test", "api", code=1).stderr


def test_token_is_reused_then_renewed(flow, web, api):
    with Tokens() as tokens:
        step = api(auth={"oauth2": {"token_url": tokens.url, "client_id": "eddy", "client_secret": "harbour-pass"}})
        web.answers({}, Answer(401), {})
        flow.run(step, step)
        tokens.shutdown()
    assert web.sent("Authorization") == ["Bearer access-1", "Bearer access-1", "Bearer access-2"]


def test_tls_is_verified(flow, new_web, certificates):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificates.cert, certificates.key)
    web = new_web(tls=tls)
    assert "certificate" in flow.error(call(web.url, retries=0))
    flow.connect("api", "http", url=web.url, ca=str(certificates.ca))
    flow.run(call(connection="api"))
    assert len(web.requests) == 1


@pytest.mark.parametrize(
    "method, idempotent, first, is_repeated",
    [
        *(("GET", False, first, True) for first in [busy(408), busy(429), busy(500), HANG_UP]),
        ("GET", False, Answer(200, b"[", {"Content-Length": 50}), True),
        ("GET", False, busy(404), False),
        *(("POST", False, busy(status), True) for status in [429, 503]),
        *(("POST", False, first, False) for first in [busy(500), HANG_UP]),
        *(("POST", True, first, True) for first in [busy(500), HANG_UP]),
    ],
)
def test_what_is_tried_again(flow, web, method, idempotent, first, is_repeated):
    step = call(web.answers(first, {}).url, method=method) | {"idempotent": idempotent}
    flow.define(step).eddy("run", "work", code=0 if is_repeated else 1)
    assert len(web.requests) == 1 + is_repeated


def test_last_failure_is_shown(flow, web):
    error = flow.error(call(web.answers(busy()).url, retries=2))
    assert "503" in error and "try later" in error and len(web.requests) == 3


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after(flow, web, as_date):
    allowed = []

    def refuse(request):
        allowed.append(int(time.time()) + 2)
        return Answer(429, headers={"Retry-After": email.utils.formatdate(allowed[0], usegmt=True) if as_date else 2})

    web.answers(refuse, lambda request: {"is_early": time.time() < allowed[0]})
    assert flow.rows(call(web.url)) == [{"is_early": False}]


def test_endless_retry_after_fails(flow, web):
    assert "429" in flow.error(call(web.answers(Answer(429, headers={"Retry-After": 86400})).url) | {"timeout": "30s"})


def test_timeouts(flow, web, api):
    web.answers(SILENCE)
    assert "300ms" in flow.error(call(web.url) | {"timeout": "300ms"})
    api(timeout="200ms")
    assert "200ms" in flow.error(call(connection="api", retries=0))


def test_idempotency_key_is_one_for_each_effect(flow, web):
    web.answers(busy(), Answer(400), Answer(400), {})
    post = call(web.url, method="POST")
    flow.error(post | {"retry": {"attempts": 2}}, {"for_each": {"in": [1, 2], "steps": [post]}})
    flow.project.eddy("runs", "retry", 1)
    flow.run(post, call(web.url, method="POST", idempotency_key="order-{{ 7 }}"))
    keys = web.sent("Idempotency-Key")
    assert keys[:4] == [keys[0]] * 4 and len(set(keys[3:])) == 5 and keys[-1] == "order-7"


def test_redirects(flow, web, new_web, api):
    other = new_web().answers({"at": "other"})
    away = Answer(302, headers={"Location": other.url})
    web.answers(Answer(307, headers={"Location": "/moved"}), {}, away)
    flow.run(call(web.url, json={"n": 1}))
    assert [(request.path, request.json) for request in web.requests] == [("/", {"n": 1}), ("/moved", {"n": 1})]
    for step in [api(auth={"bearer": "harbour-pass"}), call(web.url, headers={"X-Key": "a"}), call(web.url, json={})]:
        flow.error(step)
    assert other.requests == []
    assert flow.rows(call(web.url)) == [{"at": "other"}]


def test_redirect_loop_ends(flow, web):
    assert "redirect" in flow.error(call(web.answers(Answer(302, headers={"Location": "/"})).url))


def oauth2(url, **more):
    return {"oauth2": {"token_url": f"{url}/token", "client_id": "eddy"} | more}


@pytest.mark.parametrize("lifetime", [{}, {"expires_in": "3599"}])
def test_token_without_a_numeric_lifetime_is_reused(flow, web, new_web, api, lifetime):
    tokens = new_web().answers({"access_token": "access-1"} | lifetime)
    step = api(auth=oauth2(tokens.url))
    flow.run(step, step)
    assert (len(tokens.requests), len(web.requests)) == (1, 2)


def test_replaced_refresh_token_outlives_an_edit(flow, web, new_web, api, serve):
    tokens = new_web().answers({"access_token": "access", "refresh_token": "second", "expires_in": 0})
    step = api(auth=oauth2(tokens.url, refresh_token="first"))
    server = serve(flow.define(step))
    server.post("workflows/work/runs?wait=true").expect(200)
    flow.define(step, description="Edited")
    until(lambda: "Edited" in str(server.get("workflows/work")))
    server.post("workflows/work/runs?wait=true").expect(200)
    assert [dict(parse_qsl(asked.body.decode()))["refresh_token"] for asked in tokens.requests] == ["first", "second"]


def test_refused_token_is_masked_in_the_reply(flow, web, new_web, api):
    tokens = new_web().answers(*({"access_token": f"access-{n}", "expires_in": 3600} for n in range(5)))
    web.answers(lambda request: Answer(401, request.headers["Authorization"].encode()))
    assert flow.error(api(auth=oauth2(tokens.url))).endswith("Bearer ***")


def test_failed_sign_in_is_no_unknown_outcome(flow, web, new_web, api):
    step = api(auth=oauth2(new_web().answers(Answer(400, {"error": "invalid_client"})).url))
    step["http"]["method"] = "POST"
    error = flow.error(step)
    assert "invalid_client" in error and "no answer" not in error and not web.requests
