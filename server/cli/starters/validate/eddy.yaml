# yaml-language-server: $schema=eddy.schema.json
# Check each row against rules, and list the rows to fix
#
# Try: eddy run check_orders

workflows:
  check_orders:
    steps:
      - read: data/orders.csv
      - id: checked
        validate:
          ruleset: eddy_email # comes with Eddy; its rule is `email_ok`
          rules:
            one_order: { column: order_id, unique: true }
            has_shop: { column: shop, not_null: true }
            sane_quantity: quantity BETWEEN 1 AND 100
          fail_below: 0.5 # if fewer than half of the rows pass, export nothing
      - from: checked.passed
        export: out/good.csv
      - from: checked.failed
        export: out/to_fix.csv
      - from: checked.by_rule
        export: out/scores.csv

# `eddy test` runs these. They write no file and change no state.
tests:
  a_bad_row_is_set_aside:
    given:
      files:
        data/orders.csv: |
          order_id,shop,email,quantity
          1,Ghent,ghent@shops.example,2
          2,Lille,lille@shops.example,5
          3,Breda,no address,0
    when: { run: check_orders }
    expect:
      files:
        out/good.csv: 2
        out/to_fix.csv: [{ order_id: 3, failed_rules: "email_ok, sane_quantity" }]

  a_bad_file_fails_the_run:
    given:
      files:
        data/orders.csv: |
          order_id,shop,email,quantity
          1,Ghent,ghent@shops.example,2
          1,Ghent,ghent@shops.example,2
    when: { run: check_orders }
    expect:
      status: failed
      files: { out/good.csv: null }
