"""An HTTP server on loopback that answers from a script, and keeps its requests."""

import contextlib
import http.server
import json
import threading
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, urlsplit

from mail_servers import HANG_UP, SILENCE


@dataclass
class Answer:
    """A body that is not bytes is sent as JSON."""

    status: int = 200
    body: object = b""
    headers: dict = field(default_factory=dict)


class Request(http.server.BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def answer(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.route, self.pairs = urlsplit(self.path).path, parse_qsl(urlsplit(self.path).query, keep_blank_values=True)
        self.query = dict(self.pairs)
        self.server.requests.append(self)
        script = self.server.script
        answer = script.pop(0) if len(script) > 1 else script[0]
        answer = answer(self) if callable(answer) else answer
        with contextlib.suppress(OSError):
            if answer is SILENCE:
                self.rfile.read()
            elif answer is not HANG_UP:
                self.send(answer if isinstance(answer, Answer) else Answer(body=answer))

    def send(self, answer):
        is_json = not isinstance(answer.body, bytes)
        body = json.dumps(answer.body).encode() if is_json else answer.body
        usual = {"Content-Type": "application/json" if is_json else "text/plain", "Content-Length": len(body)}
        self.send_response(answer.status)
        for name, value in (usual | answer.headers).items():
            if value is not None:
                self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = answer

    @property
    def json(self):
        return json.loads(self.body)


class Web(http.server.ThreadingHTTPServer):
    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), Request)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.requests, self.script = [], [{}]
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def answers(self, *script):
        """In turn, and the last again and again. Each is an `Answer`, a body, or a function from a request to one."""
        self.script = list(script)
        return self

    @property
    def paths(self):
        return [request.path for request in self.requests]

    def sent(self, header):
        return [request.headers[header] for request in self.requests]


def raw_json(text):
    return Answer(body=text.encode(), headers={"Content-Type": "application/json"})


def busy(status=503):
    return Answer(status, b"try later", {"Retry-After": 0})
