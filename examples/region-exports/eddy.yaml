# A file for each region, and a summary of them all.
#
#   eddy run export_regions
name: region-exports

workflows:
  export_regions:
    steps:
      - read: data/sales.csv
      - for_each:
          by: region
          steps:
            # A value is never more than part of a file name: `Asia/Pacific` makes no folder.
            - export: "out/sales_{{ item.region }}.csv"
            - sql: SELECT count(*) AS orders, sum(amount) AS amount FROM input
      # The loop's table has each iteration's last rows, with `region` in front.
      - export: out/summary.csv
