# Takes in each stock count that lands in inbox/, then files it away.
#
#   eddy serve
#   mkdir -p inbox && cp data/*.csv inbox/    in another terminal
name: watched-folder

snapshots:
  stock: { batches: multi }

events:
  # `{warehouse}` becomes a field, beside `path`, `size` and `sha256`.
  count_arrived: { watch: "inbox/stock_{warehouse}.csv", settle: 1s }

automations:
  take_count: { on: count_arrived, run: import_count }

workflows:
  import_count:
    params: { path: path, warehouse: string }
    concurrency: { limit: 1 } # so that each export has the counts before it
    steps:
      - read: { path: "{{ params.path }}", columns: { item: string, units: int } }
      - derive: { warehouse: "{{ params.warehouse }}" }
      # A warehouse's new count takes the place of its last.
      - save: { snapshot: stock, replace: "{{ params.warehouse }}" }
      - load: stock
      - sql: SELECT item, sum(units) AS units FROM input GROUP BY item ORDER BY item
      - export: out/stock.csv
      # Only once the run has committed: a file that fails stays in the inbox.
      - move: { path: "{{ params.path }}", to: out/done/ }
