import { parseJson } from "./json";
import type { Body, Method, Params, Refusal, Reply, Route } from "./routes";

export class ApiError extends Error {
  constructor(readonly refusal: Refusal) {
    super(refusal.detail);
  }
}

export const hasStatus = (error: unknown, status: number) =>
  error instanceof ApiError && error.refusal.status === status;

let csrf = "";

export function setCsrf(token: string) {
  csrf = token;
}

/** The calls of one space, and those that belong to none. */
export class Api {
  constructor(readonly space: string) {}

  url<R extends Route<"get">>(route: R, params: Params<"get", R>) {
    return this.locate(route, params);
  }

  get<R extends Route<"get">>(route: R, params: Params<"get", R>, signal?: AbortSignal) {
    return request(this.locate(route, params), { signal }) as Promise<Reply<"get", R>>;
  }

  /** A file is sent as it is, and any other body as JSON. */
  send<M extends Exclude<Method, "get">, R extends Route<M>>(
    method: M,
    route: R,
    params: Params<M, R>,
    body?: Body<M, R> | Blob,
    options?: Pick<RequestInit, "signal">,
  ) {
    const isFile = body instanceof Blob;
    return request(this.locate(route, params), {
      ...options,
      method: method.toUpperCase(),
      headers: { "X-Eddy-CSRF": csrf, "Content-Type": isFile ? "application/octet-stream" : "application/json" },
      body: isFile ? body : JSON.stringify(body),
    }) as Promise<Reply<M, R>>;
  }

  private locate(route: string, params: unknown) {
    let path = route.startsWith("/") ? route : `/api/v1/${encodeURIComponent(this.space)}/${route}`;
    const query = new URLSearchParams();
    for (const [name, value] of Object.entries(params as Record<string, string | number | boolean | null>)) {
      if (value == null || value === "") continue;
      if (route.includes(`{${name}}`)) path = path.replace(`{${name}}`, encodeURIComponent(value));
      else query.set(name, String(value));
    }
    return query.size > 0 ? `${path}?${query}` : path;
  }
}

export const server = new Api("");

async function request(url: string, init: RequestInit) {
  const response = await fetch(url, init).catch((cause: unknown) => {
    throw new Error("The server cannot be reached.", { cause });
  });
  const text = await response.text();
  if (response.ok) return text ? parseJson(text) : null;
  const { status, statusText: title } = response;
  const isProblem = response.headers.get("Content-Type")?.includes("json");
  throw new ApiError(isProblem ? (JSON.parse(text) as Refusal) : { status, title, detail: `${status} ${title}` });
}
