// Keeps the page current. The stream is only a doorbell: it is closed at its first message, so a chain of
// thousands of runs a second costs the browser one reading of the page a second.
import { useEffect, useState, useSyncExternalStore } from "react";
import { refresh } from "./cache";
import { useApi } from "./hooks";

const LEAST_MS_BETWEEN_READS = 800;
const MS_BEFORE_RECONNECTING = 2000;

const sleep = (ms: number) => new Promise((wake) => setTimeout(wake, ms));

function listen(url: string, signal: AbortSignal) {
  const source = new EventSource(url);
  const closed = new Promise<void>((resolve) => {
    const close = () => {
      source.close();
      signal.removeEventListener("abort", close);
      resolve();
    };
    for (const name of ["run", "chain", "event", "lagged", "error"]) source.addEventListener(name, close);
    signal.addEventListener("abort", close);
  });
  const opened = new Promise<boolean>((resolve) => {
    source.addEventListener("open", () => resolve(true));
    void closed.then(() => resolve(false));
  });
  return { opened, closed };
}

async function follow(url: string, signal: AbortSignal, report: (isConnected: boolean) => void) {
  while (!signal.aborted) {
    const { opened, closed } = listen(url, signal);
    const isConnected = await opened;
    if (signal.aborted) return;
    report(isConnected);
    if (isConnected) await refresh("with runs");
    await Promise.all([closed, sleep(isConnected ? LEAST_MS_BETWEEN_READS : MS_BEFORE_RECONNECTING)]);
  }
}

function onVisibility(changed: () => void) {
  document.addEventListener("visibilitychange", changed);
  return () => document.removeEventListener("visibilitychange", changed);
}

/** Gives whether the server answers. A hidden tab holds no connection, as a browser allows only six. */
export function useLive(isOn: boolean) {
  const url = useApi().url("stream", {});
  const isHidden = useSyncExternalStore(onVisibility, () => document.hidden);
  const [isConnected, setConnected] = useState(true);
  useEffect(() => {
    if (!isOn || isHidden) return;
    const stop = new AbortController();
    void follow(url, stop.signal, setConnected);
    return () => stop.abort();
  }, [url, isOn, isHidden]);
  return isConnected;
}
