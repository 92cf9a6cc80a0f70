import { test as base, expect } from "@playwright/test";
import { type Files, Server } from "./server";

export { expect };

interface Fixtures {
  /** Starts a server, and signs the browser in as its admin unless told not to. */
  serve: (files: Files, options?: { signIn: boolean }) => Promise<Server>;
}

export const test = base.extend<Fixtures>({
  // Every test also checks that the page throws nothing, keeps to its content policy, and asks no other host.
  serve: async ({ page }, use) => {
    const server = new Server();
    const faults: string[] = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => {
      const isOwn = !/mail-frame|^$/.test(message.location().url);
      if (isOwn && /Content Security Policy|^\w*Error:/.test(message.text())) faults.push(message.text());
    });
    page.on("response", (response) => response.url().startsWith(server.url) || faults.push(`asked ${response.url()}`));
    await use(async (files, { signIn } = { signIn: true }) => {
      await server.start(files);
      if (signIn) await page.request.post(`${server.url}/api/v1/session`, { data: { token: server.token } });
      return server;
    });
    await server.stop();
    expect(faults).toEqual([]);
  },
});
