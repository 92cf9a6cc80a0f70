// Pictures of every page, light and dark, wide and narrow, empty and full, in test-results/screenshots.
import { test } from "../support/test";
import { EMPTY, FULL, LOOKS, makeHistory, tour, wear } from "../support/tour";

for (const look of LOOKS) {
  for (const state of ["full", "empty"]) {
    test(`${state} ${look.name}`, async ({ page, serve }) => {
      const server = await serve(state === "full" ? "wholesale" : { "eddy.yaml": "name: new-project\n" });
      if (state === "full") await makeHistory(server);
      const shoot = async (name: string) => {
        await page.waitForTimeout(300);
        await page.screenshot({ path: `test-results/screenshots/${state}-${look.name}/${name}.png`, fullPage: true });
      };
      await wear(page, look);
      await tour(page, server, state === "full" ? FULL : EMPTY, shoot);
      await page.context().clearCookies();
      await tour(page, server, [["sign-in", ""]], shoot);
    });
  }
}
