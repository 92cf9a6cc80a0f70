// Filters that several lists have. Each keeps its value in the address.
import { X } from "lucide-react";
import type { Status } from "../../api/routes";
import { Button } from "../../ui/Button";
import { capital } from "../../ui/format";
import { type Option, Select } from "../../ui/Inputs";
import { useFilter } from "../../ui/links";
import { STATUSES } from "../../ui/Status";

export function Filter({ name, label, all, options }: { name: string; label: string; all: string; options: Option[] }) {
  const [value = "", set] = useFilter(name);
  return <Select aria-label={label} value={value} options={[["", all], ...options]} onChange={set} />;
}

export function StatusFilter({ among = STATUSES }: { among?: Status[] }) {
  return (
    <Filter name="status" label="Status" all="Any status" options={among.map((status) => [status, capital(status)])} />
  );
}

export function ChainFilter() {
  const [chain, set] = useFilter("chain");
  if (!chain) return null;
  return (
    <Button icon={X} title="Show all chains" onClick={() => set("")}>
      Chain #{chain}
    </Button>
  );
}
