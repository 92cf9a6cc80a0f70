import { Component, type ReactNode } from "react";
import { Button } from "../ui/Button";
import { Notice } from "../ui/Page";

/** Keeps the menu alive when a page throws. */
export class Boundary extends Component<{ children: ReactNode }, { error?: Error }> {
  state: { error?: Error } = {};

  static getDerivedStateFromError(error: Error) {
    return { error };
  }

  render() {
    if (!this.state.error) return this.props.children;
    return (
      <div className="page">
        <Notice tone="bad" text={`This page could not be shown: ${this.state.error.message}`}>
          <Button onClick={() => location.reload()}>Reload</Button>
        </Notice>
      </div>
    );
  }
}
