# Validates each file of orders that lands in inbox/, and loads its good rows into SQLite.
#
#   eddy serve
#   mkdir -p inbox && cp data/*.csv inbox/    in another terminal
name: load-on-arrival

connections:
  # For PostgreSQL, write `postgres: { url: { env: DATABASE_URL } }`.
  shop:
    sqlite: { path: out/shop.db }

events:
  orders_arrived: { watch: "inbox/orders_{shop}.csv", settle: 1s }

automations:
  load_new_orders: { on: orders_arrived, run: load_orders }

workflows:
  load_orders:
    params: { path: path, shop: string }
    steps:
      - read:
          path: "{{ params.path }}"
          columns: { order_no: string, placed: date, units: int, price: decimal }
      - derive: { shop: "{{ params.shop }}" }
      - id: checked
        validate:
          rules:
            one_order: { column: order_no, unique: true }
            sane_units: units BETWEEN 1 AND 500
            has_price: price > 0
          fail_below: 0.75 # a file as bad as that is not loaded at all, and stays in the inbox
      - from: checked.failed
        if: rows | length > 0
        export: "out/rejected_{{ params.shop }}.csv"
      - sql: SELECT shop, order_no, placed, units, price FROM checked.passed
      # A corrected file updates its orders, and adds none twice.
      - id: load
        write:
          table: orders
          mode: upsert
          key: [shop, order_no]
          # Checked against all that the table holds, before the commit.
          outputs:
            - name: orders
              validation_queries:
                - SELECT order_no FROM orders GROUP BY order_no HAVING count(*) > 1
      - move: { path: "{{ params.path }}", to: out/done/ }

tests:
  loads_only_the_good_rows:
    when: { run: load_orders, params: { path: data/orders_leith.csv, shop: leith } }
    expect:
      written: { load: 4 }
      files: { out/rejected_leith.csv: [{ order_no: "00872", failed_rules: sane_units }] }

  loads_nothing_of_a_bad_file:
    given:
      files: { inbox/orders_uig.csv: "order_no,placed,units,price\n00009,2026-10-05,0,4.50\n" }
    when: { run: load_orders, params: { path: inbox/orders_uig.csv, shop: uig } }
    expect: { status: failed, written: { load: 0 } }
