import type { Document, Node } from "yaml";
import { asList, asMap, type Data, isDataMap, keysOf, type Path } from "./data";
import * as edits from "./edits";

type Change = (edit: (document: Document) => void) => void;

/** A place in a file: its value, and the ways in which a form can change it. It need not exist yet. */
export class Slot {
  constructor(
    readonly file: string,
    readonly path: Path,
    readonly value: Data | undefined,
    private readonly change: Change,
    /** What emptying its input does. By default it is removed. */
    readonly clear = () => change((document) => edits.remove(document, path)),
  ) {}

  set(value: Data | Node | undefined) {
    if (value === undefined) this.clear();
    else this.change((document) => edits.put(document, this.path, value));
  }

  /** Removing a map's last field clears the map. */
  field(key: string) {
    const isLast = this.path.length > 0 && keysOf(this.value).join() === key;
    const value = Object.hasOwn(asMap(this.value), key) ? asMap(this.value)[key] : undefined;
    return new Slot(this.file, [...this.path, key], value, this.change, isLast ? this.clear : undefined);
  }

  /** A field of a map that has a short form, which is kept for as long as only its main field is set. */
  fieldBeside(main: string, key: string): Slot {
    if (keysOf(this.value).length > 0) return this.field(key);
    const scalar = isDataMap(this.value) ? undefined : this.value;
    const expanded: Change = (edit) =>
      this.change((document) => {
        edits.expand(document, this.path, main);
        edit(document);
      });
    const long = new Slot(this.file, [...this.path, key], undefined, expanded);
    return key === main ? new ShortSlot(long, this.file, this.path, scalar, this.change, this.clear) : long;
  }

  items() {
    const all = asList(this.value);
    if (!Array.isArray(this.value)) return all.map(() => this);
    const clear = all.length === 1 ? this.clear : undefined;
    return all.map((item, at) => new Slot(this.file, [...this.path, at], item, this.change, clear));
  }

  /** The same place, holding `empty` rather than going away when it is cleared. */
  orElse(empty: Data) {
    return new Slot(this.file, this.path, this.value, this.change, () => this.set(empty));
  }

  rename(name: string) {
    this.change((document) => edits.rename(document, this.path, name));
  }

  insert(at: number, value: Data) {
    this.change((document) => edits.insert(document, this.path, at, value));
  }

  move(from: number, to: number) {
    this.change((document) => edits.move(document, this.path, from, to));
  }
}

/** The main field of a short form. Only a scalar can stay short. */
class ShortSlot extends Slot {
  constructor(
    private readonly long: Slot,
    ...short: ConstructorParameters<typeof Slot>
  ) {
    super(...short);
  }

  override set(value: Data | Node | undefined) {
    if (typeof value === "object") this.long.set(value);
    else super.set(value);
  }

  override field(key: string) {
    return this.long.field(key);
  }

  override insert(at: number, value: Data) {
    this.long.insert(at, value);
  }
}
