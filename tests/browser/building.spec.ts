// Building and running a workflow without touching YAML.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import {
  addEntry,
  addStep,
  button,
  dialog,
  field,
  insert,
  openStep,
  publish,
  rowsOf,
  status,
  tab,
  upload,
  usable,
  visit,
} from "./support/console";
import { PASSWORD } from "./support/mailbox";
import { expect, test } from "./support/test";

const SALES = "invoice,region,amount\n007,north,10.10\n008,south,5.00\n009,north,7.25\n";

test("upload a CSV, build a per-region export with a mail, publish, run, and open the results", async ({
  page,
  serve,
}) => {
  const server = await serve({ "eddy.yaml": "name: shop\n" });
  await visit(page, server.url);
  await page.getByRole("link", { name: "Build a workflow" }).click();

  await addEntry(page, "connection", "mail");
  await field(page, "Host").fill("127.0.0.1");
  await field(page, "Port").fill(String(server.mailbox.port));
  await field(page, "TLS").fill("none");
  await field(page, "From").fill("Shop <shop@example.test>");

  await addEntry(page, "workflow", "by_region");
  let form = await addStep(page, "Read");
  await button(form, "Choose or upload").click();
  await upload(page, "Upload a file", "sales.csv", SALES);
  await button(dialog(page), "Upload").click();
  await expect(field(form, "Path")).toHaveValue("data/sales.csv");
  await expect(rowsOf(page, "Rows")).toHaveText([/007north10\.10/, /008south5\.00/, /009north7\.25/]);

  form = await addStep(page, "For each");
  await button(form, "region").click();

  form = await addStep(page, "Export", "Add a step inside");
  await field(form, "Path").pressSequentially("out/sales_");
  await insert(form, "Path", "item.region");
  await page.keyboard.type(".csv");
  await expect(rowsOf(page, "Rows")).toHaveText([/007north/, /009north/]);

  form = await addStep(page, "Email", "Add a step inside");
  await insert(form, "To", "item.region");
  await page.keyboard.type("@example.test");
  await field(form, "Subject").fill("Your sales");
  await button(form, "Table of the rows").click();
  await button(form, "Add to Attach").click();
  await field(form, "Name").fill("sales.csv");
  await expect(page.getByRole("region", { name: "Preview" })).toContainText("To north@example.test");
  await expect(page.frameLocator("iframe").getByRole("cell", { name: "10.10" })).toBeVisible();

  // Until now it is a draft, and the previews have done nothing.
  expect(server.read()).toBe("name: shop\n");
  expect(server.mailbox.mails).toEqual([]);
  expect(() => server.read("out/sales_north.csv")).toThrow();

  await publish(page);
  await page.getByRole("link", { name: "Go to runs" }).click();
  await button(page, "Run by_region").click();
  await button(page, "Start run").click();
  await expect(status(page)).toHaveText("Succeeded");
  await expect(page.getByRole("group", { name: "Steps" })).toContainText("2 of 2 values");

  await tab(page, "Mails").click();
  await expect(rowsOf(page, "Mails").filter({ hasText: "Sent" })).toHaveCount(2);
  await expect(page.getByRole("cell", { name: "south@example.test" })).toBeVisible();
  expect(server.mailbox.mails.flatMap(({ to }) => to).sort()).toEqual(["north@example.test", "south@example.test"]);

  await tab(page, "Files").click();
  const download = page.waitForEvent("download");
  await page.getByRole("link", { name: "Download out/sales_south.csv" }).click();
  expect(await text(await (await download).createReadStream())).toBe("invoice,region,amount\n008,south,5.00\n");
  await button(page, "out/sales_north.csv").click();
  await expect(rowsOf(page, "out/sales_north.csv")).toHaveText([/007north10\.10/, /009north7\.25/]);
});

test("break a loop, find the failed value, and retry it", async ({ page, serve }) => {
  const server = await serve("wholesale");
  await visit(page, server.at("build/workflows/regional_reports"));
  await openStep(page, "Email");
  await button(page.getByRole("group", { name: "Step 1: Export" }), "Add a step above").click();
  await button(dialog(page), "Read").click();
  await field(page, "Path").fill("data/prices_{{ item.region }}.csv");
  await publish(page);
  await server.run("regional_reports");

  await page.getByRole("link", { name: "Overview" }).click();
  await page.getByRole("region", { name: "Latest failures" }).getByRole("link", { name: "regional_reports" }).click();
  await page.getByLabel("Values shown").selectOption("Failed");
  await expect(rowsOf(page, "Loop values")).toHaveText([/region East.*no file data\/prices_East\.csv/]);
  expect(server.mailbox.mails).toHaveLength(3);

  await page.getByRole("link", { name: "Files" }).click();
  await upload(page, "Upload a file", "prices_East.csv", "item,amount\nOak pallet,19.00\n");
  await button(dialog(page), "Upload").click();
  await expect(button(page, "prices_East.csv")).toBeVisible();

  await visit(page, server.at("runs/1"));
  await button(page, "Retry failed").click();
  await expect(status(page)).toHaveText("Succeeded");
  expect(server.mailbox.mails.slice(3).map(({ to }) => to)).toEqual([["east@wholesale.example"]]);
});

test("an event, an automation and a snapshot are built in forms, and work", async ({ page, serve }) => {
  const server = await serve({ "eddy.yaml": "name: shop\n" });
  const addName = async (label: string, name: string) => {
    await field(page, `Add to ${label}`).fill(name);
    await page.keyboard.press("Enter");
  };
  await visit(page, server.at("build"));
  await addEntry(page, "event", "ordered");
  await addName("Fields", "units");
  await field(page, "Type").selectOption("int");
  await addEntry(page, "snapshot", "orders");
  await field(page, "Batches").selectOption("multi");

  await addEntry(page, "workflow", "keep");
  await tab(page, "Parameters").click();
  await addName("Parameters", "units");
  await field(page, "Type").selectOption("int");
  await tab(page, "Steps").click();
  await field(await addStep(page, "SQL"), "Query").fill("SELECT {{ params.units }} * 2 AS doubled");
  await button(page, "Parameters").click();
  await field(dialog(page), "units").fill("4");
  await button(page, "Use these").click();
  await expect(rowsOf(page, "Rows")).toHaveText(["18"]);
  await field(await addStep(page, "Save"), "Snapshot").fill("orders");

  await addEntry(page, "automation", "keep_each");
  await field(page, "On").fill("ordered");
  await field(page, "Run").fill("keep");
  await publish(page);

  await server.call("POST", "events/ordered?wait=true", { units: 21 });
  expect(await server.call("GET", "snapshots/orders/rows")).toEqual([{ doubled: 42 }]);
});

test("a schedule is picked by frequency, time and calendar", async ({ page, serve }) => {
  const server = await serve({ "eddy.yaml": "workflows:\n  report:\n    steps: [stop: done]\n" });
  await visit(page, server.at("build"));
  await tab(page, "Schedule").click();
  await button(page, "Add a schedule").click();
  await field(page, "How often").selectOption("Every week");
  await field(page, "Time").fill("18:45");
  await button(page, "Tue").click();
  await field(page, "Time zone").selectOption("Asia/Tokyo");
  await field(page, "First day").fill("2090-03-01");
  await button(page, "March 6, 2090").click();
  await button(page, "March 8, 2090").click();
  await expect(page.getByRole("list", { name: "Next runs" }).getByRole("listitem")).toHaveText([
    /Mon 6 Mar at 18:45/,
    /Wed 8 Mar at 18:45/,
  ]);
  await publish(page);
  expect(server.read()).toContain(
    "cron: 45 18 * * MON,WED,THU,FRI\n      timezone: Asia/Tokyo\n      from: 2090-03-06\n      until: 2090-03-08\n",
  );
});

test("an account is tested from the draft, and its secret is never shown again", async ({ page, serve }) => {
  const server = await serve("wholesale");
  const setPassword = async (password: string) => {
    await button(page, "Set Password").click();
    await field(page, "Secret").fill(password);
    await button(dialog(page), "Save").click();
    await expect(page.getByRole("dialog")).toHaveCount(0);
    await button(page, "Test sending").click();
  };
  await visit(page, server.at("build/connections/mail"));
  await field(page, "User").fill("desk");
  await setPassword("a wrong one");
  await expect(page.getByRole("alert")).toContainText("wrong password");
  await setPassword(PASSWORD);
  await expect(page.locator(".notice.good")).toContainText("sales@wholesale.example");
  expect(server.mailbox.mails).toMatchObject([{ user: "desk" }]);

  await publish(page);
  await page.reload();
  await expect(field(page, "Password")).toHaveValue(/^•+$/);
  const seen = [await page.content(), server.read(), JSON.stringify(await server.call("GET", "definitions"))];
  expect(seen.join()).not.toContain(PASSWORD);
});

test("a step after a mail previews its own table", async ({ page, serve }) => {
  const server = await serve("wholesale");
  await visit(page, server.at("build/workflows/regional_reports"));
  await openStep(page, "SQL");
  await expect(rowsOf(page, "Rows").first()).toContainText("North");
  await expect(tab(page, "Mail")).toHaveCount(0);
});

test("a preview asks a web service only when told to", async ({ page, serve }) => {
  const asked: (string | undefined)[] = [];
  const service = createServer((request, response) => {
    asked.push(request.url);
    response.setHeader("Content-Type", "application/json").end('[{"rate": 1.10}]');
  });
  await once(service.listen(0, "127.0.0.1").unref(), "listening");
  const server = await serve({ "eddy.yaml": "workflows:\n  rates:\n    steps: [sql: SELECT 1]\n" });
  await visit(page, server.at("build"));
  const url = field(await addStep(page, "HTTP"), "URL");
  for (const path of ["ra", "rates"]) {
    await url.fill(`http://127.0.0.1:${(service.address() as AddressInfo).port}/${path}`);
    await usable(page);
  }
  await button(page, "Preview now").click();
  await expect(rowsOf(page, "Rows")).toHaveText(["11.10"]);
  expect(asked).toEqual(["/rates"]);
  service.close();
});

test("a preview waits to be asked where a called workflow goes outside", async ({ page, serve }) => {
  const fetching = "  fetch:\n    steps: [http: 'http://127.0.0.1:9/rates']\n";
  const server = await serve({ "eddy.yaml": `workflows:\n  all:\n    steps: [call: fetch]\n${fetching}` });
  await visit(page, server.at("build"));
  await addStep(page, "Filter");
  await expect(button(page, "Preview now")).toBeVisible();
});
