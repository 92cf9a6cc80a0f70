import { execFileSync } from "node:child_process";
import { defineConfig } from "@playwright/test";

const chromium = execFileSync("sh", ["-c", "command -v chromium || command -v chromium-browser"], { encoding: "utf8" });

export default defineConfig({
  timeout: 240_000,
  expect: { timeout: 30_000 },
  workers: 1,
  forbidOnly: true,
  reporter: "list",
  use: {
    launchOptions: { executablePath: chromium.trim() },
    viewport: { width: 1440, height: 900 },
    actionTimeout: 30_000,
    locale: "en-GB",
    timezoneId: "UTC",
    screenshot: "only-on-failure",
  },
  projects: [
    { name: "tests", testMatch: "*.spec.ts" },
    { name: "bench", testMatch: "tools/bench.ts" },
    { name: "screenshots", testMatch: "tools/screenshots.ts" },
  ],
});
