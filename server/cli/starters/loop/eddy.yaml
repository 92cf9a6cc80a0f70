# yaml-language-server: $schema=eddy.schema.json
# Split a file by a column: a file for each value, and a summary
#
# Try: eddy run split_sales

workflows:
  split_sales:
    steps:
      - read: data/sales.csv
      - for_each:
          by: region
          steps:
            # These steps see one region's rows.
            - export: "out/sales_{{ item.region }}.csv"
            - sql: SELECT count(*) AS sales, sum(amount) AS amount FROM input
      # The loop's table has each region's last rows, with `region` in front.
      - export: out/summary.csv

# `eddy test` runs these. They write no file and change no state.
tests:
  each_region_gets_its_own_rows:
    given:
      files:
        data/sales.csv: |
          sale,region,amount
          001,north,10.50
          002,south,4.00
          003,north,1.25
    when: { run: split_sales }
    expect:
      files:
        out/sales_north.csv: [{ sale: "001" }, { sale: "003" }]
        out/sales_south.csv: 1
        out/summary.csv: |
          region,sales,amount
          north,2,11.75
          south,1,4.00
