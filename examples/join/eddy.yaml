# Works out a month's margins once both its revenue and its costs are in, in either order.
#
#   eddy run import_revenue -p month=2026-06
#   eddy run import_costs -p month=2026-06
name: join

snapshots:
  revenue: { batches: multi }
  costs: { batches: multi }

events:
  revenue_ready: { fields: { month: string } }
  costs_ready: { fields: { month: string } }

automations:
  both_ready:
    on: { all: [revenue_ready, costs_ready], within: 7d }
    key: event.month # each month waits on its own
    run: report_margins

workflows:
  import_revenue:
    params: { month: string }
    steps:
      - read: data/revenue.csv
      - filter: month = {{ params.month }}
      - save: { snapshot: revenue, replace: "{{ params.month }}" }
      - fire: { event: revenue_ready, with: { month: "{{ params.month }}" } }

  import_costs:
    params: { month: string }
    steps:
      - read: data/costs.csv
      - filter: month = {{ params.month }}
      - save: { snapshot: costs, replace: "{{ params.month }}" }
      - fire: { event: costs_ready, with: { month: "{{ params.month }}" } }

  report_margins:
    params: { month: string }
    steps:
      - { id: revenue, load: revenue }
      - { id: costs, load: costs }
      - sql: >
          SELECT r.route, r.amount - c.amount AS margin
          FROM revenue r JOIN costs c ON c.month = r.month AND c.route = r.route
          WHERE r.month = {{ params.month }}
          ORDER BY r.route
      - export: "out/margins_{{ params.month }}.csv"
