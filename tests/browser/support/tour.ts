// Every page and dialog, of a project with a history and of an empty one.
import type { Page } from "@playwright/test";
import { button, openStep, tab, usable, visit } from "./console";
import type { Server } from "./server";

export async function makeHistory(server: Server) {
  await server.run("regional_reports");
  await server.run("check_depots");
  await server.run("price_orders");
  await server.run("import_orders", { source: "shop" });
  await server.call("POST", "events/stock_low?wait=true", { item: "Oak pallet", units: 4 });
  for (const month of [1, 2, 3, 4, 5]) await server.run("score_orders", {}, `2026-0${month}-28`);
  await server.call("PUT", "users/dispatch", { role: "operator", password: "a long enough password" });
}

type Stop = [name: string, path: string, then?: (page: Page) => Promise<unknown>];

const follow = (name: RegExp) => (page: Page) => page.getByRole("link", { name }).first().click();

const LISTS: Stop[] = ["", "workflows", "map", "runs", "chains", "events", "snapshots", "files", "access"].map(
  (path) => [path || "overview", path],
);

export const EMPTY: Stop[] = [...LISTS, ["build", "build"], ["not-found", "runs/7"]];

export const FULL: Stop[] = [
  ...LISTS,
  ["workflow", "workflows/regional_reports"],
  ["workflow-kept", "workflows/import_orders"],
  ["run-form", "workflows/import_orders", (page) => button(page, "Run import_orders").click()],
  ["run", "runs/1"],
  ["run-logs", "runs/1", (page) => tab(page, "Logs").click()],
  ["run-mails", "runs/1", (page) => tab(page, "Mails").click()],
  ["run-failed", "runs?status=failed", follow(/price_orders/)],
  ["chain", "chains/2"],
  ["chain-parked", "chains?status=parked", follow(/stock_low/)],
  ["event", "events?name=stock_low", follow(/stock_low/)],
  ["event-form", "events", (page) => button(page, "Fire an event").click()],
  ["snapshot", "snapshots/scores"],
  ["snapshot-batches", "snapshots/scores", (page) => tab(page, "Batches").click()],
  ["file", "files?path=data", (page) => button(page, "orders.csv").click()],
  ["build-step", "build/workflows/regional_reports", (page) => openStep(page, "Filter")],
  ["build-mail", "build/workflows/regional_reports", (page) => openStep(page, "Email")],
  ["build-rules", "build/workflows/score_orders", (page) => openStep(page, "Validate")],
  ["build-actions", "build/workflows/price_orders", (page) => button(page, "Add a step").click()],
  ["build-schedule", "build/workflows/regional_reports", (page) => tab(page, "Schedule").click()],
  ["build-parameters", "build/workflows/import_orders", (page) => tab(page, "Parameters").click()],
  ["build-event", "build/events/stock_low"],
  ["build-automation", "build/automations/reorder_when_low"],
  ["build-snapshot", "build/snapshots/scores"],
  ["build-account", "build/connections/mail"],
  ["build-settings", "build/settings"],
];

export async function tour(page: Page, server: Server, stops: Stop[], look: (name: string) => Promise<void>) {
  for (const [name, path, then] of stops) {
    await visit(page, server.at(path));
    await then?.(page);
    await usable(page);
    await look(name);
  }
}

export const LOOKS = [
  { name: "light-wide", colorScheme: "light", width: 1440, height: 900 },
  { name: "dark-narrow", colorScheme: "dark", width: 390, height: 844 },
  { name: "dark-wide", colorScheme: "dark", width: 1440, height: 900 },
  { name: "light-narrow", colorScheme: "light", width: 390, height: 844 },
] as const;

export async function wear(page: Page, { colorScheme, width, height }: (typeof LOOKS)[number]) {
  await page.emulateMedia({ colorScheme, reducedMotion: "reduce" });
  await page.setViewportSize({ width, height });
}
