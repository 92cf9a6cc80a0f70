// What each call takes and gives, derived from the types that are generated from the server's OpenAPI.
import type { components, paths } from "./generated";

/** A path within a space goes by what follows the space's name. */
type Routes = { [P in keyof paths as P extends `/api/v1/{space}/${infer Rest}` ? Rest : P]: paths[P] };

export type Method = "get" | "post" | "put" | "delete";
export type Route<M extends Method> = {
  [R in keyof Routes]: Routes[R][M] extends { responses: unknown } ? R : never;
}[keyof Routes];

type Operation<M extends Method, R> = R extends keyof Routes ? Routes[R][M] : never;
type Json<T> = T extends { content: { "application/json": infer Body } } ? Body : unknown;
type OrNone<T> = [NonNullable<T>] extends [never] ? unknown : NonNullable<T>;

/** The path's parameters and the query's, in one object. A record's number does as well as its id. */
export type Params<M extends Method, R> =
  Operation<M, R> extends { parameters: { path?: infer Path; query?: infer Query } }
    ? { [K in Exclude<keyof OrNone<Path>, "space">]: string | number } & OrNone<Query>
    : never;

export type Body<M extends Method, R> =
  Operation<M, R> extends { requestBody?: infer Request } ? Json<NonNullable<Request>> : never;

export type Reply<M extends Method, R> =
  Operation<M, R> extends { responses: infer All }
    ? Json<All extends { 202: infer Accepted } ? Accepted : All extends { 200: infer Done } ? Done : unknown>
    : never;

type Item<R> = Reply<"get", R> extends { items: (infer One)[] } ? One : never;
type Schemas = components["schemas"];

export type Batch = Schemas["Batch"];
export type ChainReport = Schemas["ChainReport"];
export type Counts = Schemas["Counts"];
export type EddyEvent = Schemas["Event"];
export type Field = Schemas["Field"];
export type Refusal = Schemas["Refusal"];
export type Role = Schemas["Role"];
export type Run = Schemas["Run"];
export type Status = Schemas["Status"];
export type StepRecord = Schemas["StepRecord"];

export type Activity = Item<"activity">;
export type Definition = Item<"definitions">;
export type Edit = Body<"put", "draft">["edits"][number];
export type Outline = Reply<"get", "workflows/{name}">["outline"][number];
export type Preview = Reply<"post", "draft/preview">;
export type Problem = Reply<"post", "draft/check">["problems"][number];
export type ProjectGraph = Reply<"get", "graph">;
export type Schedule = Item<"schedules">;
export type Session = Reply<"get", "/api/v1/session">;
export type Snapshot = Item<"snapshots">;
export type Workflow = Item<"workflows">;
