# Scores one region at a time by passing events around: `prepare`, then `deal` and `score` in turns.
name: carousel
include: [rules.yaml]

events:
  ready: {}
  dealt:
    fields: { region: string }

snapshots:
  orders: { batches: single, scope: chain }
  pending: { batches: single, scope: chain }
  scores: { batches: multi }

automations:
  deal_when_ready: { on: ready, run: deal }
  score_when_dealt: { on: dealt, run: score }

workflows:
  prepare:
    steps:
      - read: input.csv
      - save: orders
      - sql: SELECT DISTINCT region FROM input ORDER BY region
      - save: pending
      - fire: ready

  deal:
    steps:
      - load: pending
      - id: head
        split: { first: 1 }
      - fire:
          event: dealt
          each: row
          with: { region: "{{ row.region }}" }
      - from: head.rest
        save: pending

  score:
    params: { region: string }
    steps:
      - load: orders
      - filter: region IS NOT DISTINCT FROM {{ params.region }}
      - id: scored
        validate: { ruleset: sales }
      - from: scored.by_rule
        derive: { region: "{{ params.region }}" }
      - save: { snapshot: scores, replace: "{{ params.region }}" }
      - fire: ready
