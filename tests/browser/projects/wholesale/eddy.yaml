# A project with something for every page of the console.
name: wholesale
timezone: Europe/Amsterdam

vars:
  smallest_order: 50

connections:
  mail:
    smtp:
      host: 127.0.0.1
      port: { env: SMTP_PORT, default: 1025 }
      tls: none
      from: Sales desk <sales@wholesale.example>

snapshots:
  orders: { batches: single }
  depots_left: { batches: single }
  scores: { batches: multi, description: Each month's pass rates }

events:
  stock_low:
    description: An item is about to run out
    fields: { item: string, units: int }
  depot_wanted: {}
  depot_picked: { fields: { depot: string } }

automations:
  pick: { on: depot_wanted, run: pick_depot }
  check: { on: depot_picked, run: check_depot }
  reorder_when_low: { on: stock_low, run: reorder }
  reorder_when_out: { on: stock_low, if: event.units == 0, run: reorder }

workflows:
  regional_reports:
    description: Sends each region its own orders
    owner: Sales desk
    schedule: { cron: 30 6 * * MON-FRI, until: 2099-12-31 }
    steps:
      - read: data/orders.csv
      - filter: amount >= {{ vars.smallest_order }}
      # One file and one mail for each region.
      - for_each:
          by: region
          steps:
            - export: "out/orders_{{ item.region }}.csv"
            - email:
                to: "{{ item.region | lower }}@wholesale.example"
                subject: "Orders in {{ item.region }}"
                html: |
                  <h2>{{ rows | length }} orders in {{ item.region }}</h2>
                  {{ rows | html_table }}
                attach:
                  - name: orders.xlsx
      - id: totals
        sql: SELECT region, sum(amount) AS amount FROM input GROUP BY region
      - export: out/totals.csv

  import_orders:
    description: Takes the orders since the last import
    owner: Finance
    params:
      source: { type: string, one_of: [shop, phone], description: Where they were placed }
      since: { type: date, default: 2026-01-01, keep: true }
      note: { type: string | null, default: null }
    steps:
      - read: data/orders.csv
      - filter: day >= {{ params.since }}
      - save: orders
      - sql: { query: SELECT max(day) FROM input, into: since }

  price_orders:
    description: Prices each region's orders from its own list
    steps:
      - read: data/orders.csv
      - for_each:
          by: region
          steps:
            - read: "data/prices_{{ item.region }}.csv"
      - export: out/prices.csv

  score_orders:
    description: Scores the quality of the orders so far
    owner: Finance
    schedule: 0 8 1 * *
    steps:
      - read: data/orders.csv
      - filter: day <= {{ run.date }}
      - id: checked
        validate:
          by: region
          rules:
            has_customer: { column: customer, not_null: true }
            sane_amount: amount BETWEEN 50 AND 2000
      - from: checked.by_rule
        save: scores

  check_depots:
    description: Goes through the depots, one run each
    steps:
      - read: data/orders.csv
      - save: orders
      - sql: SELECT DISTINCT depot FROM input ORDER BY depot
      - save: depots_left
      - fire: depot_wanted

  pick_depot:
    steps:
      - load: depots_left
      - id: next
        split: { first: 1 }
      - fire: { event: depot_picked, each: row }
      - from: next.rest
        save: depots_left

  check_depot:
    params: { depot: string }
    steps:
      - load: orders
      - filter: depot = {{ params.depot }}
      - fire: depot_wanted

  reorder:
    published: false
    params: { item: string }
    steps:
      - stop: "{{ params.item }} is ordered"
