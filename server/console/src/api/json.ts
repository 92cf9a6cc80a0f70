// JSON whose numbers keep their digits: `10.10` and a 20-digit id do not survive a float.

class Digits {
  constructor(readonly text: string) {}

  valueOf() {
    return Number(this.text);
  }

  toString() {
    return this.text;
  }

  toJSON() {
    return (JSON as unknown as { rawJSON(text: string): unknown }).rawJSON(this.text);
  }
}

export function parseJson(text: string): unknown {
  return JSON.parse(text, (_, value: unknown, context?: { source: string }) =>
    typeof value === "number" && context && context.source !== String(value) ? new Digits(context.source) : value,
  );
}

export const isNumber = (value: unknown) => typeof value === "number" || value instanceof Digits;

/** Text as it is, and anything else as JSON. */
export const asText = (value: unknown) => (typeof value === "string" ? value : JSON.stringify(value ?? null));
