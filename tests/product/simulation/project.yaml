# What the simulation runs: a loop of events, and a workflow with outside effects.
name: simulated
connections:
  mail: { smtp: { host: localhost, from: eddy@example.com } }
  warehouse: { sqlite: never-opened.db }
snapshots:
  queue: { batches: single, scope: chain }
  results: { batches: multi }
  ledger: { batches: multi }
  alerts: { batches: multi }
  pairs: { batches: multi }
events:
  job: { fields: { id: int } }
  next: { fields: { id: int } }
  picked: { fields: { id: int, value: int } }
automations:
  begin: { on: job, run: begin }
  act: { on: job, run: act }
  pair: { on: { count: 2, of: job }, run: pair }
  take: { on: next, run: take }
  handle: { on: picked, run: handle }
workflows:
  begin:
    params: { id: int }
    steps:
      - sql: SELECT 1 AS value UNION ALL SELECT 2
      - save: queue
      - fire: { event: next, with: { id: "{{ params.id }}" } }
  take:
    params: { id: int }
    steps:
      - load: queue
      - id: top
        split: { first: 1 }
      - fire: { event: picked, each: row, with: { id: "{{ params.id }}" } }
      - from: top.rest
        save: queue
  handle:
    params: { id: int, value: int, total: { type: int, default: 0, keep: true } }
    steps:
      - sql: SELECT {{ params.id }} AS id, {{ params.value }} AS value
      - save: results
      - set: { total: "{{ params.total + 1 }}" }
      - fire: { event: next, with: { id: "{{ params.id }}" } }
  pair:
    steps:
      - sql: SELECT 1 AS id, 1 AS value
      - save: pairs
  act:
    params: { id: int }
    steps:
      - sql: SELECT {{ params.id }} AS id, 1 AS value UNION ALL SELECT {{ params.id }}, 2
      - write: orders
      - wait: 1m
      - for_each:
          each: row
          steps:
            - save: ledger
      - email: { each: row, to: "job{{ row.id }}-{{ row.value }}@example.com", subject: Done, text: Done }
    on_failure:
      - sql: SELECT {{ params.id }} AS id, 0 AS value
      - save: alerts
