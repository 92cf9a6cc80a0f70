// Pictures of every page, light and dark, wide and narrow, empty and full, in test-results/screenshots.
import { test } from "../support/test";
import { EMPTY, FULL, LOOKS, makeHistory, tour, wear } from "../support/tour";

for (const look of LOOKS) {
  for (const state of ["full", "empty"]) {
    test(`${state} ${look.name}`, async ({ page, serve }) => {
      const server = await serve(state === "full" ? "wholesale" : { "eddy.yaml": "name: new-project\n" });
      if (state === "full") await makeHistory(server);
      const admin = { user: "admin", password: "a long enough password" };
      await server.call("PUT", "users/admin", { role: "admin", password: admin.password });
      await page.request.post(`${server.url}/api/v1/session`, { data: admin });
      const shoot = async (name: string) => {
        await page.evaluate(() => scrollTo(0, 0));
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
