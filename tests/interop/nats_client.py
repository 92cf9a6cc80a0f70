"""NATS's own Python client, for tests that are not async."""

import asyncio
import json

import nats
from serving import DEADLINE, until


class Client:
    def __init__(self, url, **options):
        self.url, self.options = url, options

    def use(self, work, timeout=DEADLINE):
        async def connected():
            connection = await nats.connect(self.url, allow_reconnect=False, connect_timeout=DEADLINE, **self.options)
            try:
                return await work(connection.jetstream(timeout=timeout))
            finally:
                await connection.close()

        return asyncio.run(connected())

    def await_stream(self, space="shop"):
        until(lambda: f"EDDY_{space}" in [stream.config.name for stream in self.use(lambda js: js.streams_info())])
        return self

    def publish(self, event, body, headers=None, space="shop"):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        return self.use(lambda js: js.publish(f"eddy.{space}.events.{event}", body, headers=headers))

    def messages(self, event, space="shop"):
        """All that the space's stream holds of this event."""

        async def read(js):
            subscription = await js.subscribe(f"eddy.{space}.events.{event}", ordered_consumer=True)
            info = await subscription.consumer_info()
            return [
                await subscription.next_msg(DEADLINE) for _ in range(info.num_pending + info.delivered.consumer_seq)
            ]

        return self.use(read)

    def ids(self, event):
        return [json.loads(message.data)["data"]["id"] for message in self.messages(event)]
