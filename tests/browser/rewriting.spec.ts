// The forms' edits, tried at every place of every example that has no alias. No browser is needed.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "@playwright/test";
import { filesOf, Project } from "../../server/console/src/build/draft/project";
import { keysOf, type Path } from "../../server/console/src/build/yaml/data";
import type { Slot } from "../../server/console/src/build/yaml/Slot";

const EXAMPLES = join(import.meta.dirname, "../../examples");
const TEXTS = readdirSync(EXAMPLES, { withFileTypes: true })
  .filter((entry) => entry.isDirectory())
  .map(({ name }) => readFileSync(join(EXAMPLES, name, "eddy.yaml"), "utf8"))
  .filter((text) => !/\s\*\w/.test(text));
const AWKWARD = ["{{ a }}: b", "x #y", " padded ", "two\nlines\n", "- [a, b]", "007", 'it\'s "so"', "*a", ""];

function slotAt(text: string, path: Path, write: (text: string) => void = () => undefined) {
  const root = new Project(filesOf([{ path: "eddy.yaml", text }]), (_, change) => write(change())).root();
  return path.reduce<Slot>((slot, key) => (typeof key === "number" ? slot.items()[key]! : slot.field(key)), root);
}

function edited(text: string, path: Path, edit: (slot: Slot) => void) {
  let result = text;
  edit(slotAt(text, path, (written) => (result = written)));
  return result;
}

function everySlot(slot: Slot): Slot[] {
  const children = Array.isArray(slot.value) ? slot.items() : keysOf(slot.value).map((key) => slot.field(key));
  return [slot, ...children.flatMap(everySlot)];
}

const commentsOf = (text: string) => text.match(/(?<=^|\s)# .*/gm)?.sort();

test("any value can be set anywhere, and reads back with every comment in place", () => {
  for (const text of TEXTS) {
    const scalars = everySlot(slotAt(text, [])).filter(
      ({ value }) => typeof value === "string" && !value.includes("# "),
    );
    scalars.forEach(({ path }, at) => {
      const value = AWKWARD[at % AWKWARD.length]!;
      const result = edited(text, path, (slot) => slot.set(value));
      expect({ value: slotAt(result, path).value, comments: commentsOf(result) }, result).toEqual({
        value,
        comments: commentsOf(text),
      });
    });
  }
});

test("a new key leaves every other line as it was", () => {
  for (const text of TEXTS) {
    for (const name of keysOf(slotAt(text, ["workflows"]).value)) {
      const result = edited(text, ["workflows", name], (slot) => slot.field("added").set("here"));
      expect(result.replace(/^ +added: here\n/m, "")).toBe(text);
    }
  }
});

test("a list is reordered without losing a comment", () => {
  for (const text of TEXTS) {
    for (const { path, value } of everySlot(slotAt(text, []))) {
      if (!Array.isArray(value) || value.length < 2) continue;
      const result = edited(text, path, (slot) => slot.move(0, value.length - 1));
      expect(slotAt(result, path).value).toEqual([...value.slice(1), value[0]]);
      expect(commentsOf(result)).toEqual(commentsOf(text));
    }
  }
});

test("adding and deleting a step leaves the spacing of other lines alone", () => {
  const text = "a:   [x]\nsteps:\n  - stop:   done\nz: {y: 1}\n";
  for (const blank of ["", {}, { steps: [] }]) {
    const added = edited(text, ["steps"], (slot) => slot.insert(1, { action: blank }));
    expect(edited(added, ["steps", 1], (slot) => slot.clear())).toBe(text);
  }
});

test("a value that comes from an alias is refused, and one under its anchor is shared", () => {
  const text = "a: &shared { x: 1 }\nb: *shared\n";
  expect(() => edited(text, ["b", "x"], (slot) => slot.set("2"))).toThrow("alias");
  expect(edited(text, ["a", "x"], (slot) => slot.set("2"))).toBe("a: &shared { x: 2 }\nb: *shared\n");
});
