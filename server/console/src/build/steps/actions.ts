// The actions that a step can have: the schema's, and the project's own step types.
import { useDraft } from "../draft/useDraft";
import { useShapes } from "../form/context";
import { type ObjectShape, type Shape, without } from "../form/shape";
import { asMap, asString, type Data, keysOf } from "../yaml/data";

function stepTypeShape(type?: Data): Shape {
  const { description, fields } = asMap(type);
  const names = keysOf(fields);
  return {
    kind: "object",
    description: asString(description) || "A step type of this project.",
    fields: Object.fromEntries(names.map((name) => [name, { $ref: "Template" }])),
    required: names.filter((name) => asMap(asMap(fields)[name]).default === undefined),
    main: names[0],
  };
}

export function useActions() {
  const shapes = useShapes();
  const step = shapes.named("Step") as ObjectShape;
  const names = step.actions ?? [];
  const own = useDraft().project.entries("step_types");
  const actions = new Map<string, Shape>([
    ...names.map((name) => [name, shapes.of(step.fields[name]!)] as const),
    ...own.map(({ name, slot }) => [name, stepTypeShape(slot.value)] as const),
  ]);
  return { actions, options: without(step, names) };
}
