// The project's files stay the truth.
import { addStep, button, confirm, dialog, field, openStep, publish, tab, visit } from "./support/console";
import { expect, test } from "./support/test";

const YAML = `# The shop's reports.
name:   shop    # aligned by hand

vars: {code: 007, price: 10.10}

workflows:
  report:
    steps:
      # Where it comes from.
      - read: sales.csv   # from the till
      # Only what counts.
      - filter: amount > 1
      - sql: >
          SELECT region, amount
          FROM input
      - export: 'out/report.csv'
`;
const FILES = { "eddy.yaml": YAML, "sales.csv": "region,amount\nnorth,5\nsouth,1\n" };

for (const [name, ends] of Object.entries({ Unix: "\n", Windows: "\r\n" })) {
  test(`an edit changes its own line only, with ${name} line ends`, async ({ page, serve }) => {
    const server = await serve({ ...FILES, "eddy.yaml": YAML.replaceAll("\n", ends) });
    await visit(page, server.at("build"));
    await field(await openStep(page, "Filter"), "Filter").pressSequentially("amount < 9 AND ");
    await publish(page);
    expect(server.read()).toBe(YAML.replace("amount > 1", "amount < 9 AND amount > 1").replaceAll("\n", ends));
  });
}

test("comments travel with their steps, and survive a short form growing", async ({ page, serve }) => {
  const server = await serve(FILES);
  await visit(page, server.at("build"));
  const form = await openStep(page, "Read");
  await button(form, "Add Encoding").click();
  await page.keyboard.type("utf-8");
  await button(page.getByRole("group", { name: "Read" }), "Move down").click();
  await expect(page.getByRole("group", { name: "Step 2: Read" })).toBeVisible();
  await page.locator(".step-head", { hasText: "Filter" }).dragTo(page.locator(".step-head", { hasText: "Read" }));
  await publish(page);
  expect(server.read()).toBe(
    YAML.replace(
      "read: sales.csv   # from the till",
      "read:\n          path: sales.csv # from the till\n          encoding: utf-8",
    ),
  );
});

test("the editor shows the compiler's problems as they are typed, and they stop publishing", async ({
  page,
  serve,
}) => {
  const server = await serve(FILES);
  await visit(page, server.at("build"));
  await page.getByRole("textbox", { name: "Text of eddy.yaml" }).click();
  await page.keyboard.press("Control+End");
  await page.keyboard.insertText("      - save: nowhere\n");
  await expect(page.getByRole("list", { name: "Problems" })).toContainText(/nowhere.*line 17/);
  await expect(page.locator(".cm-lintRange-error")).toHaveText("nowhere");
  await expect(field(await openStep(page, "Save"), "Snapshot")).toHaveAttribute("aria-invalid", "true");
  await button(page, "Publish").click();
  await expect(button(dialog(page), "Publish")).toBeDisabled();
  await page.keyboard.press("Escape");

  await button(page, "Undo").click();
  await expect(page.getByText("All published")).toBeVisible();
  await expect(page.getByText("No problems")).toBeVisible();
});

test("a draft outlasts the tab, and the schedule's switch", async ({ page, serve }) => {
  const yaml = YAML.replace("    steps:", '    schedule: "@daily" # at night\n    steps:');
  const server = await serve({ ...FILES, "eddy.yaml": yaml });
  await visit(page, server.at("build"));
  await field(await addStep(page, "Stop"), "Stop").fill("all done");
  await expect(page.getByText("Draft saved")).toBeVisible();

  await visit(page, server.at("workflows/report"));
  await page.getByRole("switch", { name: "Schedule on" }).click();
  await expect(page.getByText("It starts no runs while it is off.")).toBeVisible();
  expect(server.read()).toMatch(/# at night\n +enabled: false\n/);
  expect(server.read()).not.toContain("all done");

  await page.getByRole("link", { name: "Edit" }).click();
  await publish(page);
  expect(server.read()).toMatch(/enabled: false.*stop: all done/s);
});

test("an edit on disk is never overwritten", async ({ page, serve }) => {
  const server = await serve(FILES);
  await visit(page, server.at("build"));
  await field(await openStep(page, "Filter"), "Filter").fill("amount > 2");
  await button(page, "Publish").click();
  await expect(button(dialog(page), "Publish")).toBeEnabled();
  const onDisk = YAML.replace("report.csv", "other.csv");
  server.write("eddy.yaml", onDisk);
  // The page may already have noticed, and switched the button off.
  await button(dialog(page), "Publish").dispatchEvent("click");
  await expect(dialog(page)).toContainText("changed on disk");
  expect(server.read()).toBe(onDisk);

  await page.keyboard.press("Escape");
  await button(page, "Keep both").click();
  await publish(page);
  expect(server.read()).toBe(onDisk.replace("amount > 1", "amount > 2"));

  await field(page, "Filter").fill("amount > 3");
  server.write("eddy.yaml", onDisk.replace("amount > 1", "amount > 4"));
  await expect(button(page, "Take the version on disk")).toBeVisible();
  await expect(button(page, "Keep both")).toHaveCount(0);
  await confirm(page, "Take the version on disk");
  await expect(page.getByRole("group", { name: "Filter" })).toContainText("amount > 4");
});

test("an edit goes to the included file that defines the workflow", async ({ page, serve }) => {
  const main = "include: [more/*.yaml]\n";
  const more = "workflows:\n    report:\n        steps:\n        - stop: done\n";
  const server = await serve({ "eddy.yaml": main, "more/report.yaml": more });
  await visit(page, server.at("build"));
  await tab(page, "Settings").click();
  await field(page, "Owner").fill("Finance");
  await publish(page);
  expect([server.read(), server.read("more/report.yaml")]).toEqual([main, `${more}        owner: Finance\n`]);
});

test("every action of the schema, and a step type, has a form with all its fields", async ({ page, serve }) => {
  const own = "step_types:\n  greet: { fields: { who: string }, steps: [stop: hello] }\n";
  const server = await serve({ "eddy.yaml": `${own}workflows:\n  empty:\n    steps: [stop: done]\n` });
  const schema = (await (await page.request.get(`${server.url}/api/v1/schema`)).json()) as {
    $defs: { Step: { "x-actions": string[] } };
  };
  await visit(page, server.at("build"));
  for (const action of [...schema.$defs.Step["x-actions"], "greet"]) {
    await button(page, "Add a step").click();
    await button(dialog(page), new RegExp(`^${action.replace("_", " ")}$`, "i")).click();
    await expect(page.locator(".cm-content")).toContainText(`${action}:`);
    const form = page.locator(".step-form");
    await form.evaluate((element) => {
      const chip = () => element.querySelector<HTMLElement>(':scope > :first-child .chip[aria-label^="Add"]');
      while (element.isConnected && chip()) chip()?.click();
    });
    await expect(form.locator("> :first-child").locator("input, textarea").first()).toBeVisible();
    await button(page.locator(".step.open"), "Delete step").click();
  }
});
