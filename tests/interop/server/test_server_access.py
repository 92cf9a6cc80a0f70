"""Tokens, roles, the audit record and TLS."""

import http.client
import re
import ssl

import pytest
from serving import SHOP

ADMIN_ONLY = {
    ("GET", "tokens"),
    ("POST", "tokens"),
    ("DELETE", "tokens/1"),
    ("GET", "users"),
    ("PUT", "users/1"),
    ("DELETE", "users/1"),
    ("PUT", "file"),
    ("PUT", "secrets/1"),
    ("GET", "definitions"),
    *[(method, "draft") for method in ["GET", "PUT", "DELETE"]],
    *[("POST", f"draft/{call}") for call in ["check", "preview", "publish", "connections/1/test"]],
    ("POST", "work"),
    ("GET", "backup"),
    ("POST", "snapshots/1/batches"),
    ("DELETE", "snapshots/1"),
}


def calls(server):
    """Every call in a space that the server describes."""
    paths, prefix = server.get("/api/openapi.json")["paths"], "/api/v1/{space}/"
    found = [
        (method.upper(), re.sub(r"\{\w+\}", "1", path.removeprefix(prefix)))
        for path, methods in paths.items()
        for method in methods
        if path.startswith(prefix)
    ]
    assert ADMIN_ONLY < set(found)
    return found


def test_every_call_needs_a_token(shop):
    for method, path in [*calls(shop), ("GET", "/api/v1/spaces"), ("GET", "/metrics"), ("GET", "/api/v1/other/runs")]:
        for token in [None, "wrong"]:
            reply = shop.call(method, path, token=token)
            reply.problem(401, "Authorization")
            assert reply.headers["WWW-Authenticate"] == "Bearer"
    assert shop.call("GET", "/healthz", token=None).expect(200) == {"status": "ok"}


def test_each_role_may_do_its_part_and_no_more(shop):
    tokens = {role: shop.new_token(role, role) for role in ["viewer", "operator", "admin"]}
    for method, path in calls(shop):
        if path == "stream":
            continue
        least = "admin" if (method, path) in ADMIN_ONLY else "viewer" if method == "GET" else "operator"
        least = "operator" if (method, path) in {("GET", "folder"), ("GET", "file")} else least
        query = "?file=a.csv" if path.endswith("batches") else "?path=a.csv" if path == "file" else ""
        for rank, (role, token) in enumerate(tokens.items()):
            status = shop.call(method, path + query, token=token).status
            assert status < 500 and status != 401
            assert (status == 403) == (rank < list(tokens).index(least)), (role, method, path, status)
    assert "operator" in shop.post("events/order", {"id": 1}, token=tokens["viewer"]).problem(403)
    shop.post("events/order", {"id": 2}, token=tokens["operator"]).expect(202)
    assert shop.succeeded("take", 1)[0]["params"] == {"id": 2}


def test_a_token_for_one_space_reaches_no_other(project, new_project, serve):
    server = serve(project.define(SHOP), ".", new_project("depot").define("name: depot").folder)
    own, general = server.new_token("own", "admin", space="shop"), server.new_token("general", "viewer")
    server.call("GET", "runs", token=own).expect(200)
    server.call("GET", "/api/v1/depot/runs", token=general).expect(200)
    server.call("GET", "/api/v1/depot/runs", token=own).problem(403)
    assert [space["name"] for space in server.call("GET", "/api/v1/spaces", token=own).json["items"]] == ["shop"]
    assert b"depot" not in server.call("GET", "/metrics", token=own).body
    server.post("tokens", {"name": "wider", "role": "viewer"}, token=own).problem(403, "space")
    server.post("tokens", {"name": "other", "role": "viewer", "space": "depot"}, token=own).problem(400, "space")
    server.call("DELETE", "tokens/general", token=own).problem(404)


def test_a_revoked_token_stops_at_once_and_for_good(shop):
    kept, revoked = [shop.project.eddy("tokens", "create", name).stdout.strip() for name in ["kept", "revoked"]]
    shop.call("GET", "runs", token=revoked).expect(200)
    shop.project.eddy("tokens", "revoke", "revoked")
    shop.call("GET", "runs", token=revoked).problem(401)
    shop.crash_and_restart()
    shop.call("GET", "runs", token=revoked).problem(401)
    shop.call("GET", "runs", token=kept).expect(200)
    assert [(token["name"], token["role"]) for token in shop.get("tokens")["items"]] == [("kept", "viewer")]
    shop.post("tokens", {"name": "kept", "role": "admin"}).problem(409, "name")


def test_the_first_start_makes_an_admin_token_and_shows_it_once(project, serve):
    server = serve(project.define(SHOP), token=None)
    server.token = server.greeting["token"]
    server.crash_and_restart()
    assert server.greeting["token"] is None
    assert [token["role"] for token in server.get("tokens")["items"]] == ["admin"]
    assert server.token not in server.log


def test_no_token_is_stored_in_the_clear(shop):
    made = shop.new_token("ci", "operator")
    shop.post("events/order?wait=true", {"id": 1}, token=made).expect(200)
    seen = [shop.call("GET", path).body for path in ["tokens", "audit", "backup"]]
    shop.stop()
    seen += [file.read_bytes() for file in shop.project.folder.rglob("*") if file.is_file()]
    for secret in [made.removeprefix("eddy_"), shop.token]:
        assert not any(secret.encode() in contents for contents in [*seen, shop.log.encode()])


def test_the_audit_record_says_who_did_what(shop):
    token = shop.new_token("ci", "operator")
    shop.post("events/order", {"id": 1}, token=token).expect(202)
    run = shop.post("workflows/slow/runs", token=token).expect(202)["id"]
    shop.post(f"runs/{run}/cancel").expect(200)
    shop.project.environment |= {"USER": "ops", "SUDO_USER": "ops"}
    shop.project.eddy("tokens", "revoke", "ci")
    shop.crash_and_restart()
    entries = shop.project.json("audit")["items"][::-1]
    assert [(entry["by"], entry["action"], entry["target"].split()[0]) for entry in entries] == [
        ("EDDY_TOKEN", "create token", "ci"),
        ("ci", "fire", "order"),
        ("ci", "run", "slow"),
        ("EDDY_TOKEN", "cancel", "slow"),
        ("local:ops", "revoke token", "ci"),
    ]


def test_tls(project, serve, certificates):
    trust = ssl.create_default_context(cafile=certificates.ca)
    server = serve(project.define(SHOP), "--tls-cert", certificates.cert, "--tls-key", certificates.key, tls=trust)
    assert server.greeting["url"].startswith("https://")
    assert server.finish("order", id=1)["status"] == "succeeded"
    assert project.json("runs", "list")["total"] == 1
    server.tls = None
    with pytest.raises((OSError, http.client.HTTPException)):
        server.get("runs")
    server.stop()


def test_a_wrong_certificate_is_named(project, certificates):
    options = ["--listen", "127.0.0.1:0", "--tls-cert", "absent.pem", "--tls-key", certificates.key]
    assert "absent.pem" in project.define(SHOP).eddy("serve", *options, code=2).stderr
