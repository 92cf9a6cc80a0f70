// Signing in, and what each role is offered.
import type { Page } from "@playwright/test";
import { button, dialog, field, rowsOf, visit } from "./support/console";
import { expect, test } from "./support/test";

const PASSWORD = "a long enough password";

async function signIn(page: Page, user: string, password: string) {
  await field(page, "User").fill(user);
  await field(page, "Password").fill(password);
  await button(page, "Sign in").click();
}

test("the first link signs in once, and leads to a user with a password", async ({ page, serve }) => {
  const server = await serve("wholesale", { signIn: false });
  await page.goto(server.link);
  await page.getByRole("link", { name: "Access" }).click();
  await button(page, "Add a user").click();
  await field(page, "Name").fill("first");
  await field(page, "Password").fill(PASSWORD);
  await button(dialog(page), "Save").click();
  await expect(rowsOf(page, "Users")).toHaveText([/firstadmin/]);
  expect(await page.context().cookies()).toMatchObject([
    { httpOnly: true, sameSite: expect.stringMatching(/Lax|Strict/) },
  ]);

  await button(page, "Sign out").click();
  await expect(button(page, "Sign in")).toBeVisible();
  await page.goto(server.link);
  await expect(page.getByRole("alert")).toBeVisible();
  expect(page.url()).not.toContain("link=");

  await page.goto(server.at("workflows/reorder"));
  await signIn(page, "first", "not the password");
  await expect(page.getByRole("alert")).toBeVisible();
  await signIn(page, "first", PASSWORD);
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("reorder");
});

test("a token signs in, until it is revoked", async ({ page, serve }) => {
  const server = await serve("wholesale", { signIn: false });
  const { token } = await server.call<{ token: string }>("POST", "tokens", { name: "wall", role: "viewer" });
  await page.goto(server.url);
  await button(page, "Use a token instead").click();
  await field(page, "Token").fill(token);
  await button(page, "Sign in").click();
  await expect(page.getByRole("heading", { name: "Overview" })).toBeVisible();
  await server.call("DELETE", "tokens/wall");
  await expect(button(page, "Sign in")).toBeVisible();
});

for (const [role, canRun] of Object.entries({ viewer: false, operator: true })) {
  test(`the ${role} is offered what that role may do`, async ({ page, serve }) => {
    const server = await serve("wholesale", { signIn: false });
    await server.call("PUT", "users/someone", { role, password: PASSWORD });
    await page.goto(server.at("workflows/regional_reports"));
    await signIn(page, "someone", PASSWORD);
    await expect(page.getByRole("switch", { name: "Schedule on" })).toBeDisabled();
    await expect(button(page, "Run regional_reports")).toHaveCount(Number(canRun));
    await expect(page.getByRole("link", { name: "Files" })).toHaveCount(Number(canRun));
    await expect(page.getByRole("link", { name: /^(Build|Edit|Access)$/ })).toHaveCount(0);
    await visit(page, server.at("build"));
    await expect(page.getByText("This page takes the admin role")).toBeVisible();
  });
}

test("the cookie alone starts nothing", async ({ page, serve }) => {
  const server = await serve("wholesale");
  const reply = await page.request.post(`${server.url}/api/v1/wholesale/workflows/check_depots/runs`, { data: {} });
  expect(reply.status()).toBe(403);
  expect(await server.call("GET", "runs")).toMatchObject({ total: 0 });
});
