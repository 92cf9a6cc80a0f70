# A file for each region, and a summary of them all.
#
#   eddy run split_invoices
name: region-exports

workflows:
  split_invoices:
    steps:
      - read: data/invoices.csv
      - for_each:
          by: region
          steps:
            # A value is never more than part of a file name: `Asia/Pacific` makes no folder.
            - export: "out/invoices_{{ item.region }}.csv"
            - sql: SELECT count(*) AS invoices, sum(amount) AS amount FROM input
      # The loop's table has each iteration's last rows, with `region` in front.
      - export: out/summary.csv

tests:
  each_region_has_its_own_invoices:
    when: { run: split_invoices }
    expect:
      files:
        out/invoices_Europe.csv: [{ invoice: "0041" }, { invoice: "0044" }, { invoice: "0046" }]
        out/invoices_Asia%2FPacific.csv: 2
        out/invoices_%null.csv: [{ store: Online }]
        out/summary.csv: |
          region,invoices,amount
          Europe,3,230.00
          Americas,2,100.00
          Asia/Pacific,2,382.25
          ,1,15.00
