// Reads the JSON Schema of eddy.yaml into the few shapes that the forms can draw.
import type { Data } from "../yaml/data";

export interface Schema {
  $ref?: string;
  $defs?: Record<string, Schema>;
  description?: string;
  type?: string | string[];
  format?: string;
  const?: string;
  enum?: (string | null)[];
  examples?: string[];
  default?: unknown;
  writeOnly?: boolean;
  anyOf?: Schema[];
  oneOf?: Schema[];
  items?: Schema;
  properties?: Record<string, Schema>;
  required?: string[];
  additionalProperties?: Schema | boolean;
  "x-actions"?: string[];
}

export interface ObjectShape {
  kind: "object";
  fields: Record<string, Schema>;
  required: string[];
  /** The field that its short form gives. */
  main?: string;
  /** Makes it a step. */
  actions?: string[];
}

export type Shape = Pick<Schema, "description" | "format" | "writeOnly" | "default"> &
  (
    | ObjectShape
    | { kind: "text"; isNumber: boolean; takesAny: boolean }
    | { kind: "switch" }
    | { kind: "choice"; options: string[] }
    | { kind: "list"; item: Schema }
    | { kind: "steps" }
    | { kind: "map"; value: Schema }
    | { kind: "either"; scalar: Schema; map: Schema }
    | { kind: "variant"; variants: Record<string, Schema> }
  );

const typesOf = ({ type = [] }: Schema) => [type].flat().filter((name) => name !== "null");

export class Shapes {
  constructor(readonly root: Schema) {}

  named(name: string) {
    return this.of({ $ref: name });
  }

  /** The shape of one entry of a section, such as a workflow. */
  entryOf(section: string) {
    const all = this.of(this.root.properties?.[section] ?? {});
    return this.of(all.kind === "map" ? all.value : {});
  }

  /** A field's own words go before those of its type, which say nothing of it where the type is a scalar. */
  of(schema: Schema): Shape {
    const shape = this.bare(schema);
    const isScalarType = schema.$ref && shape.kind === "text" && !shape.format?.includes("duration");
    return {
      ...shape,
      description: schema.description ?? (isScalarType ? undefined : shape.description),
      format: schema.format ?? shape.format,
      writeOnly: schema.writeOnly ?? shape.writeOnly,
      default: schema.default ?? shape.default,
    };
  }

  private bare(schema: Schema): Shape {
    const { $ref, anyOf, oneOf, properties, items, additionalProperties: others } = schema;
    if ($ref) return this.of(this.root.$defs?.[$ref.slice($ref.lastIndexOf("/") + 1)] ?? {});
    if (anyOf) return this.either(anyOf.filter(({ type }) => type !== "null"));
    if (oneOf?.every((variant) => variant.properties)) {
      return { kind: "variant", variants: Object.fromEntries(oneOf.flatMap((one) => Object.entries(one.properties!))) };
    }
    const options = (oneOf ?? [schema]).flatMap((one) => one.const ?? one.enum ?? one.examples ?? []);
    if (options.length > 0) return { kind: "choice", options: options.filter((option) => option !== null) };
    if (properties)
      return { kind: "object", fields: properties, required: schema.required ?? [], actions: schema["x-actions"] };
    if (items) return items.$ref?.endsWith("/Step") ? { kind: "steps" } : { kind: "list", item: items };
    const types = typesOf(schema);
    if (types.includes("object")) return { kind: "map", value: typeof others === "object" ? others : {} };
    if (types.join() === "boolean") return { kind: "switch" };
    return { kind: "text", isNumber: /^(integer|number)$/.test(types.join()), takesAny: types.length === 0 };
  }

  private either([first = {}, second]: Schema[]): Shape {
    if (!second) return this.of(first);
    const long = this.of(second);
    if (long.format === "setting") return long;
    if (first.$ref) return { kind: "either", scalar: first, map: second };
    return long.kind === "object" ? { ...long, main: Object.keys(long.fields)[0] } : long;
  }

  /** What a new value of this shape starts as. */
  blank(shape: Shape): Data {
    switch (shape.kind) {
      case "object": {
        const starters = Object.entries(shape.fields)
          .map(([key, field]) => [key, this.of(field)] as const)
          .filter(([key, { kind }]) => shape.required.includes(key) && (kind === "steps" || kind === "choice"));
        const filled = Object.fromEntries(starters.map(([key, field]) => [key, this.blank(field)]));
        return starters.length === 1 && shape.main ? (filled[shape.main] ?? filled) : filled;
      }
      case "variant":
        return { [Object.keys(shape.variants)[0]!]: {} };
      case "choice":
        return shape.options[0]!;
      case "map":
        return {};
      case "list":
      case "steps":
        return [];
      default:
        return "";
    }
  }
}

export const without = (shape: ObjectShape, keys: string[]): ObjectShape => ({
  ...shape,
  fields: Object.fromEntries(Object.entries(shape.fields).filter(([key]) => !keys.includes(key))),
});
