import { Deferred } from "../ui/Deferred";
import type { DiagramProps } from "./model";

// Fetched at once, but no page waits for it.
const canvas = import("./Canvas");

export function Diagram(props: DiagramProps) {
  return (
    <Deferred name="canvas" load={() => canvas}>
      {({ Canvas }) => <Canvas {...props} />}
    </Deferred>
  );
}
