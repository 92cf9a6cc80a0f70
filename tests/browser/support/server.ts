// A real `eddy serve` on a project in a temporary folder, with a mail server to send to.
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { Mailbox } from "./mailbox";

const TOKEN = "a-token-for-the-browser-tests";

/** The name of a folder in `projects`, or the text of each file. */
export type Files = string | Record<string, string>;

export class Server {
  readonly token = TOKEN;
  readonly folder = mkdtempSync(join(tmpdir(), "eddy-browser-"));
  readonly mailbox = new Mailbox();
  url = "";
  space = "";
  /** The one-time link that signs in the first admin. */
  link = "";
  private process?: ChildProcess;

  async start(files: Files) {
    if (typeof files === "string")
      cpSync(join(import.meta.dirname, "../projects", files), this.folder, { recursive: true });
    else for (const [path, text] of Object.entries(files)) this.write(path, text);

    const env = { ...process.env, EDDY_TOKEN: TOKEN, SMTP_PORT: String(await this.mailbox.open()) };
    const child = spawn(process.env.EDDY_BIN ?? "eddy", ["serve", this.folder, "--json", "--listen", "127.0.0.1:0"], {
      env,
    });
    this.process = child;
    let log = "";
    child.stderr.on("data", (chunk) => (log += String(chunk)));
    const line = await new Promise<string>((resolve, reject) => {
      createInterface(child.stdout).once("line", resolve);
      child.once("error", reject).once("close", () => reject(new Error(`eddy serve ended:\n${log}`)));
    });
    const started = JSON.parse(line) as { url?: string; spaces: [string]; link: string };
    if (!started.url) throw new Error(`eddy serve did not start: ${line}`);
    [this.url, this.space, this.link] = [started.url, started.spaces[0], started.link];
  }

  async stop() {
    if (this.process?.kill("SIGKILL")) await once(this.process, "exit");
    this.mailbox.close();
    rmSync(this.folder, { recursive: true, force: true });
  }

  /** The address of a page of the space. */
  at(path = "") {
    return `${this.url}/${this.space}${path && "/"}${path}`;
  }

  read(path = "eddy.yaml") {
    return readFileSync(join(this.folder, path), "utf8");
  }

  write(path: string, text: string) {
    mkdirSync(dirname(join(this.folder, path)), { recursive: true });
    writeFileSync(join(this.folder, path), text);
  }

  async call<T>(method: string, path: string, body?: unknown) {
    const response = await fetch(`${this.url}/api/v1/${this.space}/${path}`, {
      method,
      headers: { Authorization: `Bearer ${TOKEN}`, "Content-Type": "application/json" },
      body: JSON.stringify(body),
    });
    if (!response.ok) throw new Error(`${method} ${path}: ${await response.text()}`);
    return (await response.json()) as T;
  }

  /** Runs a workflow to the end of its chain. */
  run(workflow: string, params = {}, date?: string) {
    return this.call<{ status: string }>(
      "POST",
      `workflows/${workflow}/runs?wait=true${date ? `&date=${date}` : ""}`,
      params,
    );
  }
}
