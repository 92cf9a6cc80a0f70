import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { SMTPServer } from "smtp-server";

export const PASSWORD = "the mail account's password";

/** A mail server on loopback that keeps what it gets. Whoever signs in must give `PASSWORD`. */
export class Mailbox {
  readonly mails: { to: string[]; user?: string; source: string }[] = [];
  port = 0;

  private readonly server = new SMTPServer({
    authOptional: true,
    allowInsecureAuth: true,
    disabledCommands: ["STARTTLS"],
    disableReverseLookup: true,
    closeTimeout: 1,
    onAuth: ({ username, password }, _, done) =>
      password === PASSWORD ? done(null, { user: username }) : done(new Error("wrong password")),
    onData: (stream, { envelope, user }, done) =>
      void text(stream).then((source) => {
        this.mails.push({
          to: envelope.rcptTo.map(({ address }) => address),
          user: user as string | undefined,
          source,
        });
        done();
      }),
  }).on("error", () => undefined);

  async open() {
    await new Promise<void>((listening) => this.server.listen(0, "127.0.0.1", listening));
    this.port = (this.server.server.address() as AddressInfo).port;
    return this.port;
  }

  close() {
    this.server.close();
  }
}
