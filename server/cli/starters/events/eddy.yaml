# yaml-language-server: $schema=eddy.schema.json
# Workflows that start each other with events, and share a snapshot
#
# Try: eddy run import_stock

# A snapshot is a table that outlasts the run that saved it.
snapshots:
  stock: { batches: single }

events:
  stock_imported: {}
  supplier_needed: { fields: { supplier: string } }

automations:
  review_stock: { on: stock_imported, run: find_shortages }
  # The parameter `supplier` takes the event's field of that name.
  reorder: { on: supplier_needed, run: write_order }

workflows:
  import_stock:
    steps:
      - read: data/stock.csv
      - save: stock
      - fire: stock_imported

  find_shortages:
    steps:
      - load: stock
      - sql: SELECT DISTINCT supplier FROM input WHERE units < minimum ORDER BY supplier
      - fire: { event: supplier_needed, each: row }

  write_order:
    params: { supplier: string }
    steps:
      - load: stock
      - sql: |
          SELECT item, minimum - units AS wanted FROM input
          WHERE supplier = {{ params.supplier }} AND units < minimum
      - export: "out/order_{{ params.supplier }}.csv"

# `eddy test` runs these. They write no file and change no state.
tests:
  only_a_shortage_is_ordered:
    given:
      files:
        data/stock.csv: |
          item,supplier,units,minimum
          flour,mill,2,10
          butter,dairy,30,20
    when: { run: import_stock }
    expect:
      events: { supplier_needed: [{ supplier: mill }] }
      files:
        out/order_mill.csv: [{ item: flour, wanted: 8 }]
        out/order_dairy.csv: null

  one_workflow_on_its_own:
    given:
      snapshots:
        stock: [{ item: cream, supplier: dairy, units: 1, minimum: 4 }]
    when: { fire: supplier_needed, with: { supplier: dairy } }
    expect:
      runs: { write_order: 1 }
      files: { out/order_dairy.csv: [{ item: cream, wanted: 3 }] }
