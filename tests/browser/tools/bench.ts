// Times the pages of a running server; see `../bench`.
import { expect, type Page, test } from "@playwright/test";
import { button, LOADING, rowsOf } from "../support/console";

const { EDDY_URL: url = "", EDDY_TOKEN: token, EDDY_SPACE } = process.env;
const ROUNDS = 3;
const WATCH_MS = 2000;

interface Listed {
  name: string;
  number: number;
  rows: number;
  events: number;
}

/** The newest run and event, the largest of the latest chains, and the largest snapshot. */
async function choosePages(page: Page) {
  const list = async (path: string) =>
    ((await (await page.request.get(`${url}/api/v1/${path}`)).json()) as { items: Listed[] }).items;
  const space = EDDY_SPACE || (await list("spaces"))[0]!.name;
  const [[workflow], [run], [event]] = [
    await list(`${space}/workflows`),
    await list(`${space}/runs`),
    await list(`${space}/events`),
  ];
  const [chain] = (await list(`${space}/chains?limit=1000`)).sort((a, b) => b.events - a.events);
  const [snapshot] = (await list(`${space}/snapshots`)).sort((a, b) => b.rows - a.rows);
  const lists = [
    "",
    "workflows",
    "map",
    "runs",
    "runs?status=failed",
    "chains",
    "events",
    "snapshots",
    "files",
    "access",
    "build",
  ];
  const records = [
    workflow && `workflows/${workflow.name}`,
    run && `runs/${run.number}`,
    event && `events/${event.number}`,
    chain && `chains/${chain.number}`,
    snapshot && `snapshots/${snapshot.name}`,
  ];
  return {
    paths: [...lists, ...records.filter((path) => path !== undefined)].map((path) => `${space}/${path}`),
    snapshot,
  };
}

/** Milliseconds from the start of the navigation to the first frame on which nothing is loading. */
async function usableAt(page: Page) {
  const time = await page.waitForFunction(
    (loading) => document.querySelector("h1") && !document.querySelector(loading) && performance.now(),
    LOADING,
  );
  return Number(await time.jsonValue());
}

/** The longest wait for a frame, which is how long a click could go unanswered. */
function longestStall(page: Page) {
  return page.evaluate(async (watchMs) => {
    const start = performance.now();
    let [last, longest] = [start, 0];
    while (last - start < watchMs) {
      await new Promise(requestAnimationFrame);
      longest = Math.max(longest, performance.now() - last);
      last = performance.now();
    }
    return longest;
  }, WATCH_MS);
}

const report = (what: string, ...figures: (number | string)[]) =>
  console.log(
    what.padEnd(44),
    ...figures.map((figure) => (typeof figure === "number" ? figure.toFixed(0) : figure).padStart(9)),
  );

test("time until usable", async ({ page, browser }) => {
  test.setTimeout(0);
  await expect(await page.request.post(`${url}/api/v1/session`, { data: { token } })).toBeOK();
  const storageState = await page.context().storageState();
  const { paths, snapshot } = await choosePages(page);
  report(`milliseconds; ${ROUNDS} loads with an empty cache`, "median", "worst", "stall");
  for (const path of paths) {
    const times: number[] = [];
    let stall = 0;
    for (let round = 1; round <= ROUNDS; round++) {
      const tab = await browser.newPage({ storageState });
      await tab.goto(`${url}/${path}`, { waitUntil: "commit" });
      times.push(await usableAt(tab));
      await expect(tab.locator(".padded > .notice.bad")).toHaveCount(0);
      if (round === ROUNDS) stall = await longestStall(tab);
      await tab.close();
    }
    times.sort((a, b) => a - b);
    report(path, times[ROUNDS >> 1]!, times.at(-1)!, stall);
  }

  if (!snapshot || snapshot.rows <= 100) return;
  await page.goto(`${url}/${paths.at(-1)}`);
  await expect(rowsOf(page, "Rows")).toHaveCount(100);
  const controls = {
    "its last page": button(page, "Last page"),
    "sorted by its last column": page.locator(".grid th button").last(),
  };
  for (const [what, control] of Object.entries(controls)) {
    const start = await control.evaluate((element: HTMLElement) => {
      element.click();
      return performance.now();
    });
    report(`  ${what}`, (await usableAt(page)) - start);
  }
});
