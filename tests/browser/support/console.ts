// What a user does in the console, in the words of its labels.
import { expect, type Locator, type Page } from "@playwright/test";

export const button = (within: Page | Locator, name: string | RegExp) =>
  within.getByRole("button", { name, exact: true });
export const field = (within: Page | Locator, label: string) =>
  within.getByLabel(label, { exact: true }).and(within.locator("input, textarea, select"));
export const rowsOf = (within: Page | Locator, name: string) =>
  within.getByRole("table", { name, exact: true }).locator("tbody tr");
export const tab = (page: Page, name: string) => page.getByRole("tab", { name });
export const dialog = (page: Page) => page.getByRole("dialog").last();

/** The status beside the page's title. */
export const status = (page: Page) => page.locator(".page-head .badge");

export const LOADING = '[aria-busy="true"], .diagram:not(:has(.box))';

/** Until the page has its title and nothing on it is loading. */
export async function usable(page: Page) {
  await page.waitForFunction((loading) => document.querySelector("h1") && !document.querySelector(loading), LOADING);
}

export async function visit(page: Page, url: string) {
  await page.goto(url);
  await usable(page);
}

/** Presses a button, and then the one of the same name in the dialog that it opens. */
export async function confirm(page: Page, name: string, opener = name) {
  await button(page, opener).click();
  await button(dialog(page), name).click();
  await expect(page.getByRole("dialog")).toHaveCount(0);
}

export const publish = (page: Page) => confirm(page, "Publish");

export async function addEntry(page: Page, kind: string, name: string) {
  await button(page, `New ${kind}`).click();
  await field(dialog(page), "Name").fill(name);
  await button(dialog(page), "Add").click();
  await expect(page.getByRole("heading", { name, exact: true })).toBeVisible();
}

/** Gives the new step's form. */
export async function addStep(page: Page, action: string, opener = "Add a step") {
  await button(page, opener).click();
  await button(dialog(page), action).click();
  return page.locator(".step-form");
}

export async function openStep(page: Page, title: string) {
  await page.getByRole("group", { name: title }).getByRole("button").first().click();
  return page.locator(".step-form");
}

/** Adds a name from the picker to the end of a field. */
export async function insert(form: Locator, label: string, name: string) {
  await button(form, `Insert into ${label}`).click();
  await button(form, name).click();
  await expect(field(form, label)).toBeFocused();
}

export async function upload(page: Page, opener: string, name: string, text: string) {
  const chooser = page.waitForEvent("filechooser");
  await button(page, opener).click();
  await (await chooser).setFiles({ name, mimeType: "text/csv", buffer: Buffer.from(text) });
}
