// Watching and steering runs, chains, events and snapshots.
import { text } from "node:stream/consumers";
import { button, confirm, dialog, field, rowsOf, status, tab, upload, visit } from "./support/console";
import { expect, test } from "./support/test";

test("the run form is typed, and a kept parameter shows its value and resets", async ({ page, serve }) => {
  const server = await serve("wholesale");
  await visit(page, server.at("workflows/import_orders"));
  await button(page, "Run import_orders").click();
  await expect(field(page, "since")).toHaveAttribute("type", "date");
  await field(page, "source").selectOption("phone");
  await button(page, "Start run").click();
  await expect(status(page)).toHaveText("Succeeded");
  await expect(page.getByText("source phone")).toBeVisible();

  await page.getByRole("link", { name: "import_orders" }).click();
  const since = rowsOf(page, "Parameters").filter({ hasText: "Kept" });
  await expect(since).toContainText("2026-05-23");
  await confirm(page, "Reset", "Reset since");
  await expect(since).toContainText("2026-01-01");
});

test("a run's files are all counted, and paged", async ({ page, serve }) => {
  const server = await serve({
    "eddy.yaml": `workflows:
      split: { steps: [read: days.csv, for_each: { by: day, steps: [export: "out/{{ item.day }}.csv"] }] }`,
    "days.csv": ["day", ...Array(60).keys()].join("\n"),
  });
  await server.run("split");
  await visit(page, server.at("runs/1"));
  await tab(page, "Files 60").click();
  await button(page, "Next page").click();
  await expect(rowsOf(page, "Files")).toHaveCount(10);
});

test("runs appear live and are filtered; a loop shows its progress and is cancelled", async ({ page, serve }) => {
  const server = await serve({
    "eddy.yaml": `workflows:
      quick: { steps: [stop: done] }
      slow:
        steps:
          - for_each:
              in: [0, 0, 600]
              concurrency: 1
              steps: [shell: { run: 'sleep "$SECONDS_TO_SLEEP"', env: { SECONDS_TO_SLEEP: "{{ item.value }}" } }]`,
  });
  await visit(page, server.at("runs"));
  await server.run("quick");
  await server.call("POST", "workflows/slow/runs", {});
  await expect(rowsOf(page, "Runs")).toHaveText([/slow #2.*Running/, /quick #1.*Succeeded/]);
  await page.getByLabel("Status").selectOption("Running");
  await expect(rowsOf(page, "Runs")).toHaveCount(1);

  await page.getByRole("link", { name: "slow" }).click();
  await expect(page.getByRole("progressbar", { name: "Loop progress" })).toHaveAttribute("aria-valuenow", "2");
  await confirm(page, "Cancel run");
  await expect(status(page)).toHaveText("Cancelled");
});

test("a chain folds its repeats, and parks and resumes", async ({ page, serve }) => {
  const server = await serve({
    "eddy.yaml": `
      limits: { chain_runs: 200 }
      events: { counted: { fields: { n: int } } }
      automations: { again: { on: counted, if: event.n < 300, run: count } }
      workflows:
        count:
          params: { n: { type: int, default: 0 } }
          steps: [fire: { event: counted, with: { n: "{{ params.n + 1 }}" } }]`,
  });
  await server.run("count");
  await visit(page, server.at());
  await page.getByRole("region", { name: "Parked chains" }).getByRole("link", { name: "count" }).click();
  await button(page, "Resume").click();
  await expect(status(page)).toHaveText("Succeeded");
  await expect(page.locator(".box")).toHaveText([/count300 runs/, /counted300 events/, /again/]);
  await expect(rowsOf(page, "Runs")).toHaveCount(10);
  await button(page, "Next page").click();
  await page.getByRole("link", { name: "count #290" }).click();

  await expect(page.locator(".causes")).toHaveText(/run #289.*event #289.*again/);
  await tab(page, "Led to").click();
  await expect(rowsOf(page, "Runs")).toHaveText([/count #291/]);
});

test("an event is fired by hand, tells what each automation did, and is replayed", async ({ page, serve }) => {
  const server = await serve("wholesale");
  await visit(page, server.at("map"));
  await page.getByRole("link", { name: "stock_low" }).click();
  await button(page, "Fire an event").click();
  await field(page, "item").fill("Oak pallet");
  await field(page, "units").fill("3");
  await button(dialog(page), "Fire").click();
  await expect(rowsOf(page, "Automations")).toHaveText([
    /reorder_when_lowStarted/,
    /reorder_when_outIgnored.*is false/,
  ]);
  await expect(page.getByRole("region", { name: "Payload" })).toContainText('"units": 3');
  await page.getByRole("link", { name: "chain #1" }).click();
  await expect(page.locator(".box.faint")).toHaveText("reorder_when_outdid not fire");
  await page.goBack();
  await confirm(page, "Replay");
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("stock_low #2");
  await expect(page.getByText("A replay")).toBeVisible();
});

test("a snapshot is uploaded, paged, sorted and downloaded with its digits intact", async ({ page, serve }) => {
  const server = await serve({ "eddy.yaml": "snapshots: { prices: { batches: multi } }" });
  const lines = Array.from({ length: 250 }, (_, at) => `${9007199254740993n + BigInt(at)},${at}.10`);
  const csv = ["id,price", ...lines, ""].join("\n");
  await visit(page, server.at("snapshots/prices"));
  await upload(page, "Upload", "prices.csv", csv);
  await button(dialog(page), "Upload").click();

  const firstRow = rowsOf(page, "Rows").first().getByRole("cell");
  await expect(firstRow).toHaveText(["1", "9007199254740993", "0.10"]);
  await button(page, "Last page").click();
  await expect(firstRow).toHaveText(["201", "9007199254741193", "200.10"]);
  await button(page, /^price /).click();
  await button(page, /^price /).click();
  await expect(firstRow).toHaveText(["1", "9007199254741242", "249.10"]);

  const download = page.waitForEvent("download");
  await button(page, "Download").click();
  await page.getByRole("link", { name: "CSV" }).click();
  expect(await text(await (await download).createReadStream())).toBe(csv);
  await tab(page, "Batches").click();
  await expect(rowsOf(page, "Batches")).toHaveText([/An upload.*250/]);
});

test("pass rates are charted by group and over time", async ({ page, serve }) => {
  const server = await serve({
    "eddy.yaml": `
      snapshots: { scores: { batches: multi } }
      workflows:
        score:
          params: { least: int }
          steps:
            - read: sales.csv
            - { id: checked, validate: { by: region, rules: { enough: "amount >= {{ params.least }}" } } }
            - { from: checked.by_rule, save: scores }`,
    "sales.csv": "region,amount\nnorth,1\nnorth,5\nsouth,5\nsouth,9\n",
  });
  await server.run("score", { least: 1 });
  await server.run("score", { least: 2 });
  await visit(page, server.at("snapshots/scores"));
  const latest = page.getByRole("list", { name: "Latest pass rates" }).getByRole("listitem");
  await expect(latest).toHaveText(["north50%", "south100%"]);
  await page.getByLabel("Group by").selectOption("rule");
  await expect(page.locator(".lines circle")).toHaveText([/enough: 100%/, /enough: 75%/]);
  await tab(page, "Batches").click();
  await expect(rowsOf(page, "Batches")).toHaveText([/run #2/, /run #1/]);
});
