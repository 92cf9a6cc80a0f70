import { ArrowDown, ArrowUp, Plus, Trash2 } from "lucide-react";
import { type DragEvent, useRef, useState } from "react";
import { flushSync } from "react-dom";
import { Button, IconButton } from "../../ui/Button";
import { useFocus, useShapes } from "../form/context";
import type { Shape } from "../form/shape";
import { startsWith } from "../yaml/data";
import type { Slot } from "../yaml/Slot";
import { ActionDialog } from "./ActionDialog";
import { StepCard } from "./StepCard";

/** Steps, in the order in which they run. They are moved by dragging, or with their arrows. */
export function StepList({ slot, addLabel = "Add a step" }: { slot: Slot; addLabel?: string }) {
  const shapes = useShapes();
  const { focus, setFocus } = useFocus();
  const list = useRef<HTMLOListElement>(null);
  const [addingAt, setAddingAt] = useState<number>();
  const [drag, setDrag] = useState<{ from: number; to: number }>();
  const steps = slot.items();
  const inStep = (at: number, selector: string) => list.current?.children[at]?.querySelector<HTMLElement>(selector);
  const hasFocus = (at: number) => !!focus && startsWith(focus, [...slot.path, at]);
  /** Positions have shifted, so the open step is the one that moved, or none in this list. */
  const refocus = (moved?: number) => {
    if (moved !== undefined) setFocus([...slot.path, moved]);
    else if (steps.some((_, at) => hasFocus(at))) setFocus(undefined);
  };

  const add = (at: number, action: string, shape: Shape) => {
    flushSync(() => {
      setAddingAt(undefined);
      slot.insert(at, { [action]: shapes.blank(shape) });
      refocus(at);
    });
    inStep(at, ".step-form :is(input, textarea)")?.focus();
  };
  const move = (from: number, to: number) => {
    flushSync(() => {
      slot.move(from, to);
      refocus(hasFocus(from) ? to : undefined);
    });
    (inStep(to, `.step-head [data-way="${Math.sign(to - from)}"]:enabled`) ?? inStep(to, ".step-title"))?.focus();
  };
  const remove = (step: Slot) => {
    step.clear();
    refocus();
  };
  const dropProps = (at: number) =>
    drag && {
      onDragOver: (event: DragEvent) => {
        event.preventDefault();
        if (drag.to !== at) setDrag({ ...drag, to: at });
      },
      onDrop: () => drag.from !== at && move(drag.from, at),
      className: drag.to !== at || drag.from === at ? undefined : at < drag.from ? "drop-above" : "drop-below",
    };

  return (
    <div className="steps">
      <ol ref={list}>
        {steps.map((step, at) => (
          <li key={at} {...dropProps(at)}>
            <StepCard
              slot={step}
              handle={{
                draggable: true,
                onDragStart: ({ dataTransfer }) => {
                  dataTransfer.setData("application/x-step", String(at));
                  setDrag({ from: at, to: at });
                },
                onDragEnd: () => setDrag(undefined),
              }}
            >
              <IconButton icon={Plus} label="Add a step above" onClick={() => setAddingAt(at)} />
              <IconButton
                icon={ArrowUp}
                label="Move up"
                data-way="-1"
                disabled={at === 0}
                onClick={() => move(at, at - 1)}
              />
              <IconButton
                icon={ArrowDown}
                label="Move down"
                data-way="1"
                disabled={at === steps.length - 1}
                onClick={() => move(at, at + 1)}
              />
              <IconButton icon={Trash2} label="Delete step" onClick={() => remove(step)} />
            </StepCard>
          </li>
        ))}
      </ol>
      <Button icon={Plus} onClick={() => setAddingAt(steps.length)}>
        {addLabel}
      </Button>
      {addingAt !== undefined && (
        <ActionDialog choose={(action, shape) => add(addingAt, action, shape)} close={() => setAddingAt(undefined)} />
      )}
    </div>
  );
}
