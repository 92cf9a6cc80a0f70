// A workflow's steps as boxes and arrows, with what a run has made of them.
import type { Outline, Run, StepRecord } from "../api/routes";
import { count, duration, isActive, plural } from "../ui/format";
import { actionIcon } from "../ui/icons";
import type { Arrow, Box } from "./model";

/** The compiler calls a step without an id `ACTION#POSITION`. */
const titleOf = (id: string) => id.replace(/#\d+$/, "");

function inside(steps: Outline[], depth = 0): NonNullable<Box["inner"]> {
  return steps.flatMap((step) => [
    { icon: actionIcon(step.action), title: titleOf(step.id), depth },
    ...inside(step.steps, depth + 1),
  ]);
}

function outcome({ status, iterations, rows, micros }: StepRecord) {
  if (iterations) return `${count(iterations.succeeded)} of ${plural(iterations.total, "value")}`;
  if (status !== "succeeded") return status;
  return rows == null ? duration(micros / 1000) : plural(rows, "row");
}

function stateIn(run: Run, step: Outline): Partial<Box> {
  const record = run.steps.find(({ id }) => id === step.id);
  if (run.progress?.step === step.id) {
    return { status: "running", detail: `${count(run.progress.done)} of ${plural(run.progress.total, "value")}` };
  }
  if (record) return { status: record.status, detail: outcome(record) };
  const hasEnded = (need: string) => run.steps.some(({ id, status }) => id === need && !isActive(status));
  if (run.status === "running" && step.needs.every(hasEnded)) return { status: "running", detail: "running" };
  return { isFaint: true, detail: "not reached" };
}

export function stepDiagram(outline: Outline[], run?: Run): { boxes: Box[]; arrows: Arrow[] } {
  return {
    boxes: outline.map((step) => ({
      id: step.id,
      icon: actionIcon(step.action),
      title: titleOf(step.id),
      detail: step.description ?? (titleOf(step.id) === step.action ? undefined : step.action),
      inner: inside(step.steps),
      ...(run && stateIn(run, step)),
    })),
    arrows: outline.flatMap((step) =>
      step.needs.filter((need) => outline.some(({ id }) => id === need)).map((from) => ({ from, to: step.id })),
    ),
  };
}

/** Today's outline, unless the workflow has changed since the run: then the steps that it recorded, in a line. */
export function outlineFor({ steps: own }: Run, today: Outline[]): Outline[] {
  const isKnown = (step: StepRecord) => today.some(({ id, action }) => id === step.id && action === step.action);
  if (own.every(isKnown)) return today;
  return own.map(({ id, action }, at) => ({ id, action, needs: at > 0 ? [own[at - 1]!.id] : [], steps: [] }));
}
