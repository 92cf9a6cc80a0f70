"""Signed webhooks."""

import base64
import hmac
import time

import pytest

KEY = b"twenty-four random bytes"
SECRET = "whsec_" + base64.b64encode(KEY).decode()
BODY = b'{ "id": 1 }'


@pytest.fixture
def server(project, serve):
    project.environment["HOOK_SECRET"] = SECRET
    project.define("""
        name: shop
        events:
          paid: { fields: { id: int }, webhook: { secret: { env: HOOK_SECRET } } }
          unset: { webhook: { secret: { env: UNSET_HOOK_SECRET } } }
          plain: {}
        workflows:
          book: { params: { id: int }, steps: [stop: booked] }
        automations:
          book: { on: paid, run: book }
    """)
    return serve(project)


def github(body, delivery, secret=SECRET):
    signature = hmac.digest(secret.encode(), body, "sha256").hex()
    return {"X-Hub-Signature-256": f"sha256={signature}", "X-GitHub-Delivery": delivery}


def standard(body, delivery, key=KEY, age=0):
    sent_at = str(int(time.time()) - age)
    signature = base64.b64encode(hmac.digest(key, f"{delivery}.{sent_at}.".encode() + body, "sha256")).decode()
    return {"webhook-id": delivery, "webhook-timestamp": sent_at, "webhook-signature": f"v1,AAAA v1,{signature}"}


def deliver(server, headers, body=BODY, event="paid"):
    return server.call("POST", f"/hooks/shop/{event}", body, headers, token=None)


@pytest.mark.parametrize("sign", [github, standard])
def test_each_signed_delivery_starts_one_run(server, sign):
    first, repeat, second = [deliver(server, sign(BODY, delivery)).expect(202) for delivery in "aab"]
    assert first == repeat != second
    server.succeeded("book", 2)
    assert server.get(f"events/{first['id']}")["origin"] == "webhook"


def test_what_is_not_rightly_signed_is_refused(server):
    for headers, field in [
        ({}, "webhook-signature"),
        (github(BODY, "a", secret="another"), "X-Hub-Signature-256"),
        (github(b'{"id":1}', "a"), "X-Hub-Signature-256"),
        ({"X-Hub-Signature-256": "sha256="}, "X-Hub-Signature-256"),
        (standard(BODY, "a", key=b"another"), "webhook-signature"),
        (standard(BODY, "a") | {"webhook-id": "b"}, "webhook-signature"),
        (standard(BODY, "a", age=600), "webhook-timestamp"),
        (standard(BODY, "a", age=-600), "webhook-timestamp"),
    ]:
        deliver(server, headers).problem(401, field)
    assert server.total("events") == 0


def test_a_signed_payload_is_still_checked(server):
    deliver(server, github(b"{}", "a"), b"{}").problem(400, "id")


def test_a_webhook_event_and_an_ordinary_one_keep_to_their_ways_in(server):
    assert "webhook" in server.post("events/paid", {"id": 1}).problem(403)
    deliver(server, github(BODY, "a"), event="plain").problem(404)


def test_a_webhook_without_its_secret_takes_nothing(server):
    deliver(server, github(BODY, "a", secret=""), event="unset").problem(503)
    assert "UNSET_HOOK_SECRET" in server.log
