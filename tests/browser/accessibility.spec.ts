import { AxeBuilder } from "@axe-core/playwright";
import type { Locator, Page } from "@playwright/test";
import { button, dialog, field, rowsOf, status, tab, visit } from "./support/console";
import { expect, test } from "./support/test";
import { EMPTY, FULL, LOOKS, makeHistory, tour, wear } from "./support/tour";

async function audit(page: Page, name: string) {
  // The frame holds the user's mail, and lets no script in.
  const { violations } = await new AxeBuilder({ page })
    .exclude("iframe")
    .setLegacyMode()
    .options({ resultTypes: ["violations"] })
    .analyze();
  const grave = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
  expect
    .soft(
      grave.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`)),
      name,
    )
    .toEqual([]);
  expect
    .soft(await page.evaluate(() => document.documentElement.scrollWidth - innerWidth), `${name} fits`)
    .toBeLessThanOrEqual(0);
}

for (const look of LOOKS.slice(0, 2)) {
  test(`axe finds nothing serious on any page, ${look.name}`, async ({ page, serve }) => {
    test.slow();
    const server = await serve("wholesale");
    await makeHistory(server);
    await wear(page, look);
    await tour(page, server, FULL, (name) => audit(page, name));
  });
}

test("nor on those of an empty project, or on signing in", async ({ page, serve }) => {
  const server = await serve({ "eddy.yaml": "name: empty\n" });
  await tour(page, server, EMPTY, (name) => audit(page, name));
  await page.context().clearCookies();
  await tour(page, server, [["sign-in", ""]], (name) => audit(page, name));
});

test("a workflow is built, published and run by keyboard alone", async ({ page, serve }) => {
  const server = await serve({ "eddy.yaml": "name: keys\n" }, { signIn: false });
  const { keyboard } = page;
  const reach = async (target: Locator, key = "Tab") => {
    await expect(target).toBeEnabled();
    for (let presses = 0; presses < 80; presses++) {
      if (await target.evaluate((element) => element === document.activeElement)) return;
      await keyboard.press(key);
    }
    throw new Error(`${key} does not reach ${target.toString()}`);
  };
  const press = async (target: Locator, key?: string) => {
    await reach(target, key);
    await keyboard.press("Enter");
  };
  const enter = (text: string) => keyboard.type(`${text}\n`);

  await visit(page, server.url);
  await press(button(page, "Use a token instead"));
  await reach(field(page, "Token"), "Shift+Tab");
  await enter(server.token);
  await press(page.getByRole("link", { name: "Build a workflow" }));
  await press(button(page, "Add a workflow"));
  await enter("answer");
  for (const [action, value] of [
    ["export", "answer.csv"],
    ["sql", "SELECT 42 AS answer"],
  ] as const) {
    await press(button(page, "Add a step"));
    await enter(action);
    await keyboard.type(value);
  }
  await press(button(page.locator(".step.open"), "Move up"), "Shift+Tab");
  await expect(rowsOf(page, "Rows")).toHaveText(["142"]);

  await press(button(page, "Publish"), "Shift+Tab");
  await keyboard.press("Escape");
  await expect(button(page, "Publish")).toBeFocused();
  await keyboard.press("Enter");
  await press(button(dialog(page), "Publish"));
  await press(page.getByRole("link", { name: "Go to runs" }));
  await press(button(page, "Run answer"));
  await press(button(page, "Start run"));
  await expect(status(page)).toHaveText("Succeeded");
  await reach(tab(page, "Timeline"));
  await keyboard.press("ArrowRight");
  await expect(page.getByRole("list", { name: "Log" })).toContainText("answer.csv");
  expect(server.read("answer.csv")).toBe("answer\n42\n");
});
