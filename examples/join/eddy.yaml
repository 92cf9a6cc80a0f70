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

tests:
  reports_once_both_are_in:
    when:
      - { run: import_costs, params: { month: 2026-06 } }
      - { run: import_revenue, params: { month: 2026-06 } }
    expect:
      files:
        out/margins_2026-06.csv: |
          route,margin
          Oban-Mull,6249.75
          Uig-Harris,-649.50

  months_do_not_mix:
    when:
      - { run: import_revenue, params: { month: 2026-06 } }
      - { run: import_costs, params: { month: 2026-07 } }
    expect:
      runs: { report_margins: 0 }

  waits_only_a_week:
    when:
      - { run: import_revenue, params: { month: 2026-06 } }
      - { advance: 8d }
      - { run: import_costs, params: { month: 2026-06 } }
    expect:
      runs: { report_margins: 0 }
