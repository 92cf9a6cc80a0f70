"""TLS and sign-in against mailpit, OAuth2 against a scripted server, and where credentials may not show."""

import base64
import ssl

import pytest
from mail_servers import Mailpit, Tokens, define

PASSWORD = "tide-table-4471"
SEND = """
    workflows:
      send:
        steps:
          - sql: SELECT 'a@example.test' AS email UNION ALL SELECT 'b@example.test'
          - email: { each: row, to: "{{ row.email }}", subject: Grüße, text: 東京 }
    """


@pytest.fixture
def mailpit(project, tmp_path, certificates):
    """Starts a mailpit that demands TLS and a password, and defines an account that fits it."""
    servers = []

    def start(mode="starttls", **account):
        (tmp_path / "users").write_text(f"desk:{PASSWORD}\n")
        options = ["--smtp-tls-cert", certificates.cert, "--smtp-tls-key", certificates.key]
        options += ["--smtp-auth-file", tmp_path / "users"]
        options += ["--smtp-require-tls" if mode == "implicit" else "--smtp-require-starttls"]
        servers.append(Mailpit(tmp_path / "mailpit", *options))
        project.write("ca.pem", certificates.ca.read_bytes())
        project.environment["SMTP_PASSWORD"] = PASSWORD
        fitting = {"tls": mode, "ca": "ca.pem", "user": "desk", "password": {"env": "SMTP_PASSWORD"}}
        define(project, servers[-1], SEND, **fitting | account)
        return servers[-1].wait()

    yield start
    for server in servers:
        server.process.kill()
        server.process.wait()


@pytest.mark.parametrize("mode", ["starttls", "implicit"])
def test_tls_and_sign_in(project, mailpit, mode):
    server = mailpit(mode)
    project.eddy("run", "send")
    found = sorted((mail["To"], mail["Subject"], mail.body()) for mail in server.mails)
    assert found == [("a@example.test", "Grüße", "東京"), ("b@example.test", "Grüße", "東京")]


def test_connections_test_mails_the_account(project, mailpit):
    server = mailpit()
    project.eddy("connections", "test", "mail")
    assert [mail["To"].addresses[0].addr_spec for mail in server.mails] == ["desk@example.test"]
    assert "mail" in project.eddy("connections", "test", "post", code=2).stderr


@pytest.mark.parametrize(
    "mode, account, explanation",
    [
        ("starttls", {"ca": None}, "certificate"),
        ("implicit", {"ca": None}, "certificate"),
        ("starttls", {"password": "another-password"}, "535"),
        ("starttls", {"user": None, "password": None}, "530"),
        ("starttls", {"tls": "implicit"}, "`tls"),
        ("starttls", {"password": {"env": "NOT_SET"}}, "NOT_SET"),
    ],
)
def test_wrong_account_is_explained(project, mailpit, mode, account, explanation):
    server = mailpit(mode, **account)
    done = project.eddy("connections", "test", "mail", code=1)
    assert explanation in done.stdout + done.stderr
    assert explanation in project.eddy("run", "send", code=1).stderr
    assert not server.mails


def test_starttls_is_required_by_default(project, smtp):
    define(project, smtp, SEND, tls=None, user="desk", password=PASSWORD)
    assert "STARTTLS" in project.eddy("run", "send", code=1).stderr
    assert not smtp.logins and not smtp.asked


def test_nothing_listens(project, new_smtp):
    closed = new_smtp()
    done = define(project, closed, SEND).eddy("connections", "test", "mail", code=1)
    assert f"127.0.0.1:{closed.port}" in done.stdout + done.stderr


@pytest.fixture
def secure(project, new_smtp, certificates):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificates.cert, certificates.key)
    project.write("ca.pem", certificates.ca.read_bytes())
    return new_smtp(tls=context).start()


@pytest.fixture
def tokens(project, secure):
    with Tokens() as server:
        oauth2 = {"token_url": server.url, "client_id": "eddy", "client_secret": "s&cret=1", "scope": "mail send"}
        oauth2["refresh_token"] = "1//refresh+token"
        define(project, secure, SEND, tls="implicit", ca="ca.pem", user="desk", oauth2=oauth2, retries=1)
        yield server
        server.shutdown()


def test_oauth2(project, secure, tokens):
    project.eddy("run", "send")
    assert tokens.requests == [
        {
            "grant_type": "refresh_token",
            "client_id": "eddy",
            "client_secret": "s&cret=1",
            "refresh_token": "1//refresh+token",
            "scope": "mail send",
        }
    ]
    assert set(secure.logins) == {"user=desk\1auth=Bearer access-1\1\1"} and len(secure.mails) == 2


def test_refused_token_is_refreshed(project, secure, tokens):
    secure.on_login = lambda login: "535 5.7.8 token expired" if "access-1" in login else "235 welcome"
    project.eddy("run", "send")
    assert len(tokens.requests) == 2 and len(secure.mails) == 2


def test_revoked_refresh_token(project, secure, tokens):
    tokens.refusal = {"error": "invalid_grant", "error_description": "1//refresh+token has been revoked"}
    errors = project.eddy("run", "send", code=1).stderr
    assert "revoked" in errors and "refresh+token" not in errors and not secure.asked


@pytest.mark.parametrize("workflow", ["refused", "printed", "failed"])
def test_password_shows_nowhere(project, secure, workflow):
    secure.replies = {"a@example.test": [f"550 {PASSWORD} may not send there"]}
    project.environment["SMTP_PASSWORD"] = PASSWORD
    yaml = """
        defaults:
          workflow:
            on_failure: [email: ops@example.test]
        workflows:
          refused:
            steps:
              - email: { to: a@example.test, subject: Hello, text: Hello }
          printed:
            steps:
              - id: print
                shell: { run: 'echo "it is $WORD"', env: { WORD: { env: SMTP_PASSWORD } } }
              - fail: "{{ steps.print.value }}"
          failed:
            steps:
              - shell: { run: 'echo "it is $WORD" >&2; exit 3', env: { WORD: { env: SMTP_PASSWORD } } }
        """
    define(project, secure, yaml, tls="implicit", ca="ca.pem", user="desk", password={"env": "SMTP_PASSWORD"})
    project.environment["EDDY_LOG"] = "debug"
    said = [project.eddy("run", workflow, code=1)]
    for command in ["runs show 1", "runs logs 1", "events list"]:
        said.append(project.eddy("--json", *command.split()))
    (alert,) = secure.mails
    assert ("*** may not send there" if workflow == "refused" else "it is ***") in alert.body()
    places = [(done.stdout + done.stderr).encode() for done in said]
    places += [path.read_bytes() for path in project.folder.glob(".eddy/**/*") if path.is_file()]
    places += [alert.body().encode(), alert.body("html").encode(), alert["Subject"].encode()]
    for secret in [PASSWORD.encode(), base64.b64encode(f"\0desk\0{PASSWORD}".encode())]:
        assert not any(secret in place for place in places)
