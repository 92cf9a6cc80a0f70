# Each run saves a batch. History and old batches go almost at once.
name: relay

retention: { history: 4s }
# A worker may fall behind the senders.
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
