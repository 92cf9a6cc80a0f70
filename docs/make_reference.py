"""Turns Eddy's JSON Schema into the reference: eddy schema | python3 docs/make_reference.py > docs/reference.md"""

import json
import re
import sys
from collections.abc import Iterator
from typing import Any

Schema = dict[str, Any]

INTRODUCTION = """\
<!-- Generated: eddy schema | python3 docs/make_reference.py > docs/reference.md -->

# Reference

Every key of `eddy.yaml`, as `eddy schema` gives them. The other pages explain them and show them in use.
A list of one plain value can be written as that value."""

TYPE_NAMES = {"string": "text", "integer": "whole number", "boolean": "`true` or `false`", "object": "map"}
# Types that the schema names, and that need no entry.
PLAIN_TYPES = {"Name": "text", "Node": "any value", "Data": "any value"}
TITLES = {"Api": "HTTP API", "BigQuery": "BigQuery", "Smtp": "SMTP", "Sql": "SQL", "Sqlite": "SQLite"}


def choices(schema: Schema | bool) -> list[Schema]:
    """The ways to write a value, without null."""
    if isinstance(schema, bool):
        return [{}]
    if nested := schema.get("anyOf") or schema.get("oneOf"):
        return [choice for option in nested for choice in choices(option)]
    return [] if schema.get("type") == "null" else [schema]


def types(schema: Schema) -> list[str]:
    written = schema.get("type", [])
    return [name for name in ([written] if isinstance(written, str) else written) if name != "null"]


def is_shorthand(schema: Schema) -> bool:
    return schema == {"type": ["string", "number", "boolean"]}


def long_form(schema: Schema) -> Schema:
    """The map of a value that has keys. Empty for any other."""
    maps = [choice for choice in choices(schema) if "properties" in choice]
    if len(maps) > 1:
        return {"properties": {key: field for choice in maps for key, field in choice["properties"].items()}}
    return maps[0] if maps else {}


def constants(schema: Schema) -> list[Any]:
    return [value for choice in choices(schema) for value in choice.get("enum", [choice.get("const")]) if value]


def referred(schema: Schema) -> str:
    return str(schema.get("$ref", "")).rpartition("/")[2]


def prose(schema: Schema | bool) -> str:
    return "" if isinstance(schema, bool) else " ".join(schema.get("description", "").split())


def table(header: list[str], rows: list[list[str]]) -> str:
    """Leaves out the columns that are empty."""
    used = [at for at in range(len(header)) if any(row[at] for row in rows)]
    lines = ["| " + " | ".join(row[at].replace("|", "\\|") for at in used) + " |" for row in [header, *rows]]
    return "\n".join([lines[0], "|---" * len(used) + "|", *lines[1:]])


class Reference:
    def __init__(self, root: Schema) -> None:
        self.root = root
        self.defs: dict[str, Schema] = root["$defs"]
        step = self.defs["Step"]
        self.actions: dict[str, Schema] = {key: step["properties"][key] for key in step["x-actions"]}
        self.maps = [name for name, schema in self.defs.items() if long_form(schema)]
        self.action_of = {
            referred(schema): key for key, schema in self.actions.items() if referred(schema) in self.maps
        }
        self.values = [name for name, schema in self.defs.items() if name not in self.maps and prose(schema)]
        self.values = [name for name in self.values if name not in PLAIN_TYPES and not constants(self.defs[name])]

    def title(self, name: str) -> str:
        """`RuleGroup` is "Rule group". An action goes by its key."""
        spaced = re.sub(r"(?<=[a-z])[A-Z]", lambda start: f" {start[0].lower()}", name)
        return self.action_of.get(name) or TITLES.get(name, spaced)

    def kind(self, schema: Schema | bool) -> str:
        return " or ".join(
            dict.fromkeys(self.one_kind(choice) for choice in choices(schema) if not is_shorthand(choice))
        )

    def one_kind(self, schema: Schema) -> str:
        if name := referred(schema):
            if name not in self.maps and name not in self.values:
                return PLAIN_TYPES.get(name) or self.kind(self.defs[name])
            anchor = self.title(name).lower().replace(" ", "-") if name in self.maps else "values"
            return f"[{self.title(name)}](#{anchor})"
        if allowed := constants(schema):
            return " or ".join(f"`{value}`" for value in allowed)
        if "items" in schema:
            return f"list of {self.kind(schema['items'])}"
        if schema.get("additionalProperties"):
            return f"map of {self.kind(schema['additionalProperties'])}"
        return " or ".join(TYPE_NAMES.get(name, name) for name in types(schema)) or "any value"

    def keys(self, schema: Schema) -> str:
        rows = []
        for key, field in schema["properties"].items():
            default = field.get("default")
            written = default if isinstance(default, str) else json.dumps(default)
            shown = "" if default in (None, [], {}) else f"`{written}`"
            rows.append(
                [f"`{key}`", self.kind(field), "Required" if key in schema.get("required", []) else shown, prose(field)]
            )
        return table(["Key", "Type", "Default", "Meaning"], rows)

    def entry(self, title: str, schema: Schema) -> Iterator[str]:
        yield f"### {title}"
        if not (keys := long_form(schema)):
            yield f"{prose(schema)} Its value: {self.kind(schema)}."
            return
        short = (
            f"Short form: `{next(iter(keys['properties']))}` alone." if any(map(is_shorthand, choices(schema))) else ""
        )
        yield f"{prose(schema)} {short}".strip()
        yield self.keys(keys)

    def paragraphs(self) -> Iterator[str]:
        yield from [INTRODUCTION, "## Sections", self.keys(self.root)]
        step = self.defs["Step"]
        common = {key: field for key, field in step["properties"].items() if key not in self.actions}
        yield from ["## Step", prose(step), self.keys({"properties": common})]
        yield from ["## Actions", ", ".join(f"[`{key}`](#{key})" for key in self.actions)]
        for key, schema in self.actions.items():
            yield from self.entry(key, self.defs[referred(schema)] if referred(schema) in self.maps else schema)
        yield "## Other maps"
        for name in sorted(set(self.maps) - {"Step", *self.action_of}, key=lambda name: self.title(name).lower()):
            yield from self.entry(self.title(name), self.defs[name])
        yield "## Values"
        yield table(["Type", "Meaning"], [[self.title(name), prose(self.defs[name])] for name in sorted(self.values)])


if __name__ == "__main__":
    print("\n\n".join(filter(None, Reference(json.load(sys.stdin)).paragraphs())))
