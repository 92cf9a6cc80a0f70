# Each action and format on input.csv. Every workflow keeps all rows, and ends by totalling them.
name: tour
include: [rules.yaml]

snapshots:
  orders: { batches: single }

events:
  go: { fields: { action: string } }

automations:
  csv: { on: go, if: event.action == "csv", run: csv }
  jsonl: { on: go, if: event.action == "jsonl", run: jsonl }
  parquet: { on: go, if: event.action == "parquet", run: parquet }
  snapshot: { on: go, if: event.action == "snapshot", run: snapshot }
  derive: { on: go, if: event.action == "derive", run: derive }
  sort: { on: go, if: event.action == "sort", run: sort }
  validate: { on: go, if: event.action == "validate", run: validate }
  compare: { on: go, if: event.action == "compare", run: compare }
  for_each: { on: go, if: event.action == "for_each", run: for_each }

workflows:
  total:
    steps:
      - sql: SELECT COUNT(*) AS orders, SUM(quantity) AS units FROM input
      - export: total.csv

  csv:
    steps: [read: input.csv, export: copy.csv, read: copy.csv, call: total]
  jsonl:
    steps: [read: input.csv, export: copy.jsonl, read: copy.jsonl, call: total]
  parquet:
    steps: [read: input.csv, export: copy.parquet, read: copy.parquet, call: total]
  snapshot:
    steps: [read: input.csv, { save: orders, commit: true }, load: orders, call: total]

  derive:
    steps:
      - read: input.csv
      - derive: { amount: quantity * unit_price, name: UPPER(customer) }
      - filter: amount IS NOT NULL OR name IS NULL
      - call: total

  sort:
    steps:
      - read: input.csv
      - sql: SELECT * FROM input ORDER BY customer, order_date DESC
      - export: copy.csv
      - call: total

  validate:
    steps:
      - read: input.csv
      - { id: scored, validate: { ruleset: sales, by: region } }
      - { from: scored.by_rule, export: scores.csv }
      - { from: scored, call: total }

  compare:
    steps:
      - { id: before, read: input.csv }
      - { id: after, read: input.csv }
      - { id: diff, compare: { against: before, key: order_id } }
      - { from: diff.changed, export: changed.csv }
      - { from: after, call: total }

  for_each:
    steps:
      - read: input.csv
      - for_each:
          by: region
          steps:
            - export: "regions/{{ item.region }}.csv"
      - read: input.csv
      - call: total

  look_up:
    steps:
      - { id: orders, read: input.csv }
      - { id: known, sql: SELECT DISTINCT order_id FROM orders }
      - from: orders
        for_each:
          by: region
          steps:
            - sql: SELECT i.* FROM input AS i JOIN known AS k ON i.order_id = k.order_id
      - call: total
