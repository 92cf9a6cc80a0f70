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

tests:
  a_new_count_replaces_the_last:
    given:
      files:
        inbox/stock_bergen.csv: { from: data/stock_bergen.csv }
        inbox/stock_tromso.csv: { from: data/stock_tromso.csv }
        inbox/recount.csv: "item,units\nbuoy,1\n"
    when:
      - { fire: count_arrived, with: { path: inbox/stock_bergen.csv, warehouse: bergen } }
      - { fire: count_arrived, with: { path: inbox/stock_tromso.csv, warehouse: tromso } }
      - { fire: count_arrived, with: { path: inbox/recount.csv, warehouse: tromso } }
    expect:
      files:
        out/stock.csv: |
          item,units
          anchor,14
          buoy,121
          rope,55
