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
