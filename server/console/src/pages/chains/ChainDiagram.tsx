// A chain as cause and effect. Each workflow, event and automation is one box, however often it came round.
import { useQueries } from "@tanstack/react-query";
import { reading, useApi } from "../../api/hooks";
import type { ChainReport, Counts, ProjectGraph, Status } from "../../api/routes";
import { Diagram } from "../../graph/Diagram";
import type { Box } from "../../graph/model";
import { arrowsAmong, projectBox } from "../../graph/project";
import { numberOf, plural } from "../../ui/format";
import { Skeleton } from "../../ui/Page";
import { totalOf } from "../../ui/Status";

/** How many of each event are read to see where they came from and what they started. */
const SAMPLE = 20;

export function statusOf(counts: Counts): Status {
  if (counts.active) return "running";
  return (["parked", "failed", "cancelled", "succeeded"] as const).find((status) => counts[status]) ?? "skipped";
}

export function ChainDiagram({ chain, graph }: { chain: ChainReport; graph: ProjectGraph }) {
  const api = useApi();
  const leadsTo = (id: string, boxes: { id: string }[]) =>
    graph.edges.some(({ from, to }) => from === id && boxes.some((box) => box.id === to));
  const followsFrom = (id: string, boxes: { id: string }[]) =>
    graph.edges.some(({ from, to }) => to === id && boxes.some((box) => box.id === from));

  const workflows = Object.entries(chain.workflows).map(([name, counts]): Box => {
    const total = totalOf(counts);
    const isFirstOnly = total === 1 && chain.run && name === chain.name;
    return {
      ...projectBox({ id: `workflow:${name}`, kind: "workflow", name, is_draft: false }),
      status: statusOf(counts),
      detail: plural(total, "run"),
      to: isFirstOnly ? `runs/${numberOf(chain.run!)}` : `runs?chain=${chain.number}&workflow=${name}`,
    };
  });
  const starters = graph.nodes.filter(({ id, kind }) => kind === "automation" && leadsTo(id, workflows));
  const possible = graph.nodes.filter(
    ({ id, kind, name }) =>
      kind === "event" &&
      chain.events > 0 &&
      (name === chain.name || followsFrom(id, workflows) || leadsTo(id, starters)),
  );
  const tallies = useQueries({
    queries: possible.map(({ name }) => reading(api, "events", { chain: chain.chain, name, limit: SAMPLE })),
  });
  if (tallies.some(({ isPending }) => isPending)) return <Skeleton />;

  const events = possible.flatMap((node, at): Box[] => {
    const total = tallies[at]?.data?.total;
    const to = `events?chain=${chain.number}&name=${encodeURIComponent(node.name)}`;
    return total ? [{ ...projectBox(node), detail: plural(total, "event"), to }] : [];
  });
  const mayHaveFired = ({ id, name }: { id: string; name: string }) =>
    possible.some((event, at) => {
      const { total = 0, items = [] } = tallies[at]?.data ?? {};
      const fired = items.some(({ matches }) =>
        matches?.some((match) => match.automation === name && match.outcome !== "ignored"),
      );
      return followsFrom(id, [event]) && (fired || total > items.length);
    });
  const automations = starters
    .filter(({ id }) => followsFrom(id, events))
    .map((node) => ({ ...projectBox(node), ...(!mayHaveFired(node) && { isFaint: true, detail: "did not fire" }) }));
  // The layout starts from the first box, and so turns a loop's last arrow back.
  const boxes = [...workflows, ...events, ...automations].sort(
    (a, b) => Number(b.title === chain.name) - Number(a.title === chain.name),
  );
  // No step fires a built-in event, so the project's graph has no edge to it.
  const builtIn = possible.flatMap(({ id }, at) => {
    const own = tallies[at]?.data?.items.filter(({ origin }) => origin === "built_in") ?? [];
    const sources = workflows.filter(({ title }) => own.some(({ payload }) => payload.workflow === title));
    return sources.map((source) => ({ from: source.id, to: id }));
  });
  return (
    boxes.length > 0 && (
      <Diagram label="Cause and effect" boxes={boxes} arrows={[...arrowsAmong(boxes, graph), ...builtIn]} />
    )
  );
}
