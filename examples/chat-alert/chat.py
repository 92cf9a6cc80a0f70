"""Prints the messages that are posted to it, on this machine only: chat.py [PORT]."""

import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer


class Webhook(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        print(message["text"], flush=True)
        self.send_response(204)
        self.end_headers()


if __name__ == "__main__":
    with HTTPServer(("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 8732), Webhook) as chat:
        print(f"http://127.0.0.1:{chat.server_port}/hooks/stores", flush=True)
        chat.serve_forever()
