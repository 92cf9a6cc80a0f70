# History goes almost at once, and the door stays open to a large backlog.
name: relay

retention: { history: 4s }
limits: { open_runs: 1000000000 }

events:
  knock: { fields: { count: int } }

snapshots:
  latest: { batches: multi, keep: { batches: 10 } }

automations:
  note: { on: knock, run: note }

workflows:
  note:
    params: { count: int }
    steps:
      - sql: SELECT {{ params.count }} AS n
      - save: latest
