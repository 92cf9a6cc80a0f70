"""A minimal keep-alive HTTP client: it shares the cores with the server, so it must cost little."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

from processes import TOKEN, Server
from report import Failure

API = "/api/v1/relay"
HEAD = f"HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {TOKEN}\r\nContent-Type: application/json\r\n"


@dataclass
class Client:
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter

    async def request(self, method: str, path: str, body: str = "", status: int = 200) -> bytes:
        self.writer.write(f"{method} {path} {HEAD}Content-Length: {len(body)}\r\n\r\n{body}".encode())
        head = await self.reader.readuntil(b"\r\n\r\n")
        length = head.partition(b"content-length:")[2].partition(b"\r")[0]
        reply = await self.reader.readexactly(int(length))
        if int(head[9:12]) != status:
            raise Failure(f"{method} {path} answered {head[9:12].decode()}: {reply.decode():.300}")
        return reply

    async def page(self, query: str) -> Any:
        return json.loads(await self.request("GET", f"{API}/{query}"))

    async def metric(self, name: str) -> int:
        """The sum over all labels."""
        lines = (await self.request("GET", "/metrics")).decode().splitlines()
        return sum(int(line.rpartition(" ")[2]) for line in lines if line.startswith(name + "{"))


@asynccontextmanager
async def connect(server: Server) -> AsyncIterator[Client]:
    reader, writer = await asyncio.open_connection("127.0.0.1", server.port)
    try:
        yield Client(reader, writer)
    finally:
        writer.close()
