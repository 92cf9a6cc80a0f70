"""An SMTP server on loopback that only counts. Prints its port; NOOP gives mails, recipients and attachments."""

import asyncio
from dataclasses import dataclass, field


@dataclass
class Sink:
    mails: int = 0
    attachments: int = 0
    recipients: set[bytes] = field(default_factory=set)

    async def converse(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        writer.write(b"220 sink\r\n")
        while line := await reader.readline():
            match line[:4].upper():
                case b"EHLO":
                    writer.write(b"250-sink\r\n250 8BITMIME\r\n")
                case b"RCPT":
                    self.recipients.add(line.partition(b"<")[2].partition(b">")[0])
                    writer.write(b"250 ok\r\n")
                case b"DATA":
                    writer.write(b"354 go on\r\n")
                    mail = await reader.readuntil(b"\r\n.\r\n")
                    self.mails += 1
                    self.attachments += mail.lower().count(b"content-disposition: attachment")
                    writer.write(b"250 ok\r\n")
                case b"NOOP":
                    writer.write(b"250 %d %d %d\r\n" % (self.mails, len(self.recipients), self.attachments))
                case b"QUIT":
                    writer.write(b"221 bye\r\n")
                    break
                case _:
                    writer.write(b"250 ok\r\n")
        writer.close()


async def serve() -> None:
    server = await asyncio.start_server(Sink().converse, "127.0.0.1", 0)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(serve())
