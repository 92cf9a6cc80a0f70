// Runs a script. A name whose value could not be found throws only when it is read.
(code, inputs) => {
  globalThis.steps = {};
  for (const [path, input] of Object.entries(JSON.parse(inputs))) {
    const names = path.split(".");
    const last = names.pop();
    const owner = names.reduce((object, name) => (object[name] ??= {}), globalThis);
    if ("Ok" in input) owner[last] = input.Ok;
    else Object.defineProperty(owner, last, { get() { throw new Error(input.Err); } });
  }
  return JSON.stringify(new Function(code)() ?? null, (_, value) => {
    if (typeof value === "number" && !Number.isFinite(value)) throw new Error(`the result holds ${value}`);
    return value;
  });
};
