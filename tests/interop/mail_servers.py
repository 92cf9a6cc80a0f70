"""Mail servers on loopback, one scripted and one real, and a token endpoint."""

import base64
import collections
import contextlib
import email
import email.policy
import functools
import http.server
import json
import os
import shutil
import socketserver
import subprocess
import textwrap
import threading
import urllib.parse
from dataclasses import dataclass

from serving import accepts_connections, until

# Where tests/run puts it, unless it is on the path.
INSTALLED = os.path.expanduser("~/.cache/eddy-mailpit/bin/mailpit")
MAILPIT = os.environ.get("EDDY_TEST_MAILPIT") or shutil.which("mailpit") or INSTALLED
# What a script can answer in place of a reply.
HANG_UP, SILENCE = object(), object()


def define(project, server, yaml, **account):
    """Defines a project whose one account, `mail`, leads to `server`."""
    smtp = {"host": "127.0.0.1", "port": server.port, "tls": "none", "from": "Desk <desk@example.test>", "retries": 0}
    smtp = {key: value for key, value in (smtp | account).items() if value is not None}
    return project.define(f"connections: {json.dumps({'mail': {'smtp': smtp}})}\n{textwrap.dedent(yaml)}")


def exported(project, name="sent.json"):
    return json.loads((project.folder / name).read_text())


def details(row):
    entries = json.loads(row["details"]) if isinstance(row["details"], str) else row["details"]
    assert all(set(entry) == {"Recipient", "Status", "StatusInt", "Details"} for entry in entries)
    return [(entry["Recipient"], entry["Status"], entry["StatusInt"]) for entry in entries]


def alive(pid):
    state = subprocess.run(
        ["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True, check=False
    ).stdout.strip()
    return bool(state) and not state.startswith("Z")


@dataclass
class Mail:
    sender: str
    recipients: list
    raw: bytes

    @functools.cached_property
    def message(self):
        message = email.message_from_bytes(self.raw.replace(b"\r\n", b"\n"), policy=email.policy.default)
        assert not [defect for part in message.walk() for defect in part.defects]
        return message

    def __getitem__(self, header):
        return self.message[header]

    def body(self, kind="plain"):
        return self.message.get_body([kind]).get_content().rstrip("\r\n")

    @property
    def files(self):
        return {part.get_filename(): part.get_payload(decode=True) for part in self.message.iter_attachments()}


class Conversation(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def setup(self):
        if self.server.tls:
            self.request = self.server.tls.wrap_socket(self.request, server_side=True)
        super().setup()

    def say(self, reply):
        if reply is SILENCE:
            self.rfile.read()
        if reply in (HANG_UP, SILENCE):
            raise ConnectionAbortedError
        self.wfile.write(reply.encode() + b"\r\n")

    def handle(self):
        self.server.connections.append(self.client_address)
        with contextlib.suppress(OSError):
            self.converse(self.server)

    def converse(self, server):
        self.say(server.greeting)
        sender, recipients = None, []
        while line := self.rfile.readline().decode().rstrip("\r\n"):
            verb, address = line[:4].upper(), line.partition("<")[2].rpartition(">")[0]
            reply = "250 ok"
            if verb == "EHLO":
                reply = "250-scripted\r\n250-AUTH PLAIN XOAUTH2\r\n250 8BITMIME"
            elif verb == "AUTH":
                server.logins.append(base64.b64decode(line.split()[2]).decode())
                reply = server.on_login(server.logins[-1])
            elif verb in ("MAIL", "RSET"):
                sender, recipients = address, []
            elif verb == "RCPT":
                server.asked[address] += 1
                replies = server.replies.get(address, [reply])
                reply = replies[min(server.asked[address], len(replies)) - 1]
                if isinstance(reply, str) and reply.startswith("2"):
                    recipients.append(address)
            elif verb == "DATA":
                self.say("354 go on")
                mail = Mail(sender, recipients, self.data())
                reply = server.on_mail(mail) or "250 queued"
                if reply in (HANG_UP, SILENCE) or reply.startswith("2"):
                    server.mails.append(mail)
            elif verb == "QUIT":
                return self.say("221 bye")
            self.say(reply)

    def data(self):
        lines = []
        while (line := self.rfile.readline()) != b".\r\n":
            if not line:
                raise ConnectionAbortedError
            lines.append(line.removeprefix(b"."))
        return b"".join(lines)


class Smtp(socketserver.ThreadingTCPServer):
    """Holds its port from the start, and refuses connections until `start`.

    `replies` has an address's replies to RCPT, in turn; the last one repeats. `on_mail` may give the reply to a whole
    mail. A mail that gets no reply counts as delivered.
    """

    daemon_threads = True
    request_queue_size = 64

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), Conversation, bind_and_activate=False)
        self.server_bind()
        self.port, self.tls, self.thread = self.server_address[1], tls, None
        self.greeting, self.replies = "220 scripted", {}
        self.on_mail, self.on_login = lambda mail: None, lambda login: "235 welcome"
        self.mails, self.logins, self.connections, self.asked = [], [], [], collections.Counter()

    def start(self):
        self.server_activate()
        self.thread = threading.Thread(target=self.serve_forever, args=[0.01], daemon=True)
        self.thread.start()
        return self

    def stop(self):
        if self.thread:
            self.shutdown()
        self.server_close()

    @property
    def delivered(self):
        return sorted(address for mail in self.mails for address in mail.recipients)

    @property
    def subjects(self):
        return [str(mail["Subject"]) for mail in self.mails]


class Mailpit:
    """Has no port for its web interface, and is read through `mailpit dump`."""

    def __init__(self, folder, *options):
        folder.mkdir()
        reserved = Smtp()
        self.folder, self.port, self.binary = folder, reserved.port, MAILPIT
        reserved.stop()
        command = [self.binary, "--disable-version-check", "--smtp-disable-rdns", "--database", "mail.db"]
        command += ["--listen", "unix:web.sock:600", "--smtp", f"127.0.0.1:{self.port}", *options]
        with (folder / "log").open("w") as log:
            self.process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)

    def wait(self):
        def ready():
            assert self.process.poll() is None, (self.folder / "log").read_text()
            return accepts_connections(self.port)

        until(ready)
        return self

    @property
    def mails(self):
        command = [self.binary, "dump", "--database", "mail.db", "dump"]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False)
        assert done.returncode == 0 or "no messages" in (done.stdout + done.stderr).lower(), done.stdout + done.stderr
        return [Mail("", [], path.read_bytes()) for path in self.folder.glob("dump/*.eml")]


class TokenRequest(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        form = self.rfile.read(int(self.headers["Content-Length"])).decode()
        self.server.requests.append(dict(urllib.parse.parse_qsl(form)))
        token = {"access_token": f"access-{len(self.server.requests)}", "token_type": "Bearer", "expires_in": 3600}
        body = json.dumps(self.server.refusal or token).encode()
        self.send_response(400 if self.server.refusal else 200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


class Tokens(http.server.ThreadingHTTPServer):
    """Hands out access-1, access-2 and so on."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), TokenRequest)
        self.url, self.requests, self.refusal = f"http://127.0.0.1:{self.server_port}/token", [], None
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
