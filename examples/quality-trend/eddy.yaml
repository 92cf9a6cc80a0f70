# Scores each month's supplier list by country, and shows how the scores move.
#
#   eddy run score_suppliers --date 2026-01-31
#   eddy run score_suppliers --date 2026-02-28
name: quality-trend

snapshots:
  scores: { batches: multi, keep: { batches: 24 } }

automations:
  refresh_trend: { on: snapshot.saved, if: event.snapshot == 'scores', run: export_trend }

workflows:
  score_suppliers:
    steps:
      - read: "data/suppliers_{{ run.date | date('%Y-%m') }}.csv"
      - id: checked
        validate:
          by: country
          ruleset: eddy_email # bundled; its rule is `email_ok`
          columns: { email: contact }
          rules:
            has_city: { column: city, not_null: true }
            has_tax_id: { column: tax_id, not_null: true }
            terms_ok: { column: terms, one_of: [30, 60] }
          groups:
            reachable: { rules: [email_ok, has_city], pass_at: 0.9, fail_below: 0.6 }
            # A large supplier counts for more than a small one.
            payable: { rules: [has_tax_id, terms_ok], pass_at: 0.95, fail_below: 0.8, weight: spend }
      - from: checked.failed
        export: "out/to_fix_{{ run.date | date('%Y-%m') }}.csv"
      # One batch a month: scoring a month again replaces it.
      - from: checked.by_rule_group
        save: { snapshot: scores, replace: "{{ run.date | date('%Y-%m') }}" }

  export_trend:
    steps:
      - load: { snapshot: scores, batch_columns: true }
      - sql: >
          SELECT country, rule_group, batch_label AS month, status, pass_rate,
                 round(pass_rate - lag(pass_rate) OVER (PARTITION BY country, rule_group ORDER BY batch_label), 2) AS change
          FROM input
          ORDER BY country, rule_group, month
      - export: out/trend.csv

tests:
  shows_each_change:
    when:
      - { run: score_suppliers, date: 2026-01-31 }
      - { run: score_suppliers, date: 2026-02-28 }
    expect:
      files:
        out/to_fix_2026-02.csv:
          - { supplier: Minho Crates, failed_rules: has_city }
          - { supplier: Oulu Sensors, failed_rules: terms_ok }
        out/trend.csv: |
          country,rule_group,month,status,change
          FI,payable,2026-01,green,
          FI,payable,2026-02,red,-0.25
          FI,reachable,2026-01,green,
          FI,reachable,2026-02,green,0.00
          PT,payable,2026-01,amber,
          PT,payable,2026-02,green,0.10
          PT,reachable,2026-01,red,
          PT,reachable,2026-02,amber,0.25

  a_month_counts_once:
    when:
      - { run: score_suppliers, date: 2026-01-30 }
      - { run: score_suppliers, date: 2026-01-31 }
    expect:
      snapshots: { scores: 4 }
