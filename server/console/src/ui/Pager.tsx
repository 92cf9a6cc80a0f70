import { ChevronLeft, ChevronRight, ChevronsLeft, ChevronsRight } from "lucide-react";
import { useState } from "react";
import { IconButton } from "./Button";
import { count } from "./format";

interface PagerProps {
  offset: number;
  limit: number;
  total: number;
  go: (offset: number) => void;
  canJump?: boolean;
}

function Pager({ offset, limit, total, go, canJump = true }: PagerProps) {
  if (offset === 0 && total <= limit) return null;
  const last = Math.max(0, Math.ceil(total / limit) - 1) * limit;
  const [isFirst, isLast] = [offset === 0, offset >= last];
  return (
    <footer className="pager">
      <span className="grow muted">
        {count(Math.min(offset + 1, total))}–{count(Math.min(offset + limit, total))} of {count(total)}
      </span>
      <IconButton icon={ChevronsLeft} label="First page" disabled={isFirst} onClick={() => go(0)} />
      <IconButton icon={ChevronLeft} label="Previous page" disabled={isFirst} onClick={() => go(offset - limit)} />
      <IconButton icon={ChevronRight} label="Next page" disabled={isLast} onClick={() => go(offset + limit)} />
      {canJump && <IconButton icon={ChevronsRight} label="Last page" disabled={isLast} onClick={() => go(last)} />}
    </footer>
  );
}

export function usePaging(limit = 50) {
  const [offset, go] = useState(0);
  return {
    params: { limit, offset },
    rewind: () => go(0),
    pager: (total: number) => <Pager {...{ offset, limit, total, go }} />,
  };
}

/** Pages through a list that grows at its head, so that new records do not shift the older pages. */
export function useCursor(limit = 50) {
  const [marks, setMarks] = useState<number[]>([]);
  const offset = marks.length * limit;
  return {
    params: { limit, before: marks.at(-1) },
    pager: ({ total, items }: { total: number; items: { number: number }[] }) => {
      const onward = [...marks, ...items.slice(-1).map(({ number }) => number)];
      const go = (to: number) => setMarks(onward.slice(0, to / limit));
      return <Pager {...{ offset, limit, go }} total={offset + total} canJump={false} />;
    },
  };
}
