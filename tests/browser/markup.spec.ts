// Markup in data is shown as text.
import { button, openStep, tab, visit } from "./support/console";
import { expect, test } from "./support/test";

const MARKUP = "<img id=planted src=x onerror=document.title=1>";

const FILES = {
  "eddy.yaml": `
    connections: { mail: { smtp: { host: 127.0.0.1, port: { env: SMTP_PORT }, tls: none, from: a@example.test } } }
    snapshots: { notes: { batches: single } }
    events: { noted: { fields: { text: string } } }
    workflows:
      note:
        description: ${MARKUP}
        owner: ${MARKUP}
        steps:
          - { description: "${MARKUP}", read: notes.csv }
          - save: notes
          - { fire: { event: noted, each: row }, commit: true }
          - email:
              to: b@example.test
              subject: "{{ rows[0].text }}"
              html: <p>{{ rows[0].text }}</p><b>bold</b>${MARKUP}<script>document.title = 1</script>
          - for_each: { by: text, steps: [fail: "{{ item.text }}"] }`,
  "notes.csv": `text,${MARKUP}\n${MARKUP},1\n`,
  [`${MARKUP}.txt`]: MARKUP,
};

test("in cells, logs, payloads and names", async ({ page, serve }) => {
  const server = await serve(FILES);
  await server.run("note");
  const expectText = async (within = "main") => {
    await expect(page.locator(within)).toContainText(MARKUP);
    await expect(page.locator("#planted")).toHaveCount(0);
  };
  const lists = ["", "workflows", "runs", "events", "snapshots", "build"];
  for (const path of [...lists, "workflows/note", "chains/1", "events/1", "snapshots/notes", "files"]) {
    await visit(page, server.at(path));
    await expectText();
  }
  await button(page, `${MARKUP}.txt`).click();
  await expectText("dialog pre");

  await visit(page, server.at("runs/1"));
  for (const name of ["Timeline", "Loop", "Logs", "Mails"]) {
    await tab(page, name).click();
    await expectText("[role=tabpanel]");
  }
});

test("a mail's own markup is drawn in a frame that runs none of it", async ({ page, serve }) => {
  const server = await serve(FILES);
  await visit(page, server.at("build"));
  await openStep(page, "Email");
  const mail = page.frameLocator("iframe").locator("body");
  await expect(mail.locator("b")).toHaveText("bold");
  await expect(mail.locator("p")).toHaveText(MARKUP);
  expect(await mail.evaluate(() => [document.title, origin])).toEqual(["Mail preview", "null"]);
  await expect(page.locator("#planted")).toHaveCount(0);
});
