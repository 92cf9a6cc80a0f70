// YAML as the forms see it. Every scalar is its text, so `007` and `10.10` are written back as they were read.

export type Data = string | Data[] | DataMap;
export interface DataMap {
  [key: string]: Data | undefined;
}
export type Path = (string | number)[];

export const isDataMap = (data?: Data): data is DataMap => typeof data === "object" && !Array.isArray(data);
export const asMap = (data?: Data): DataMap => (isDataMap(data) ? data : {});
export const asString = (data?: Data) => (typeof data === "string" ? data : "");
export const keysOf = (data?: Data) => Object.keys(asMap(data));

/** A scalar stands for a list of one. */
export const asList = (data?: Data): Data[] => (Array.isArray(data) ? data : data ? [data] : []);

/** A field of a map that may be in its short form, where a scalar stands for the main field. */
export const mainOf = (data: Data | undefined, main: string) => (isDataMap(data) ? data[main] : data);

export const startsWith = (path: Path, prefix: Path) => prefix.every((key, at) => path[at] === key);
export const isSamePath = (a: Path, b: Path) => a.length === b.length && startsWith(a, b);
