"""Runs PyPI's bqemulator on a free loopback port, and prints its URL."""

import asyncio

from bqemulator.config import Settings
from bqemulator.server import EmulatorServer
from bqemulator.storage.engine import DuckDBEngine


def stay_offline(engine: DuckDBEngine) -> None:
    """Stands in for the download of DuckDB's spatial extension, which only GEOGRAPHY needs."""
    engine._connection.execute("SET autoinstall_known_extensions = false")


async def main() -> None:
    DuckDBEngine._load_spatial = stay_offline
    server = EmulatorServer(Settings(rest_port=0, grpc_port=0, enable_format_extensions=False, log_level="error"))
    await server.start()
    print(server.rest_url, flush=True)
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(main())
