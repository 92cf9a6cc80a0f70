"""Serves tickets.csv as a paged API, on this machine only: helpdesk.py [PORT]."""

import csv
import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

PAGE_SIZE = 2


class Changes(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        if self.headers["Authorization"] != "Bearer demo-token":
            return self.send_error(401)
        query = dict(parse_qsl(urlsplit(self.path).query))
        after = int(query.get("cursor") or query.get("after") or 0)
        lines = csv.DictReader(Path(__file__).with_name("tickets.csv").read_text().splitlines())
        tickets = [line | {"id": int(line["id"]), "revision": int(line["revision"])} for line in lines]
        newer = [ticket for ticket in tickets if int(ticket["revision"]) > after]
        cursor = newer[PAGE_SIZE - 1]["revision"] if len(newer) > PAGE_SIZE else None
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"tickets": newer[:PAGE_SIZE], "next_cursor": cursor}).encode())


if __name__ == "__main__":
    server = HTTPServer(("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 8731), Changes)
    print(f"http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
