# One alert for every workflow that fails, and no more than three in ten minutes. Both workflows here fail.
# It needs a mail server. To try it, start `mailpit --smtp 127.0.0.1:1025 --listen 127.0.0.1:8025`.
#
#   eddy run import_prices
#   eddy run check_stock
name: failure-alert

connections:
  mail:
    smtp:
      host: 127.0.0.1
      port: { env: SMTP_PORT, default: 1025 }
      tls: none
      from: Eddy <eddy@chandlery.example>

automations:
  # A failure of `alert` itself does not start it again.
  alert_on_failure:
    on: run.failed
    throttle: { limit: 3, per: 10m } # further alerts wait their turn
    run: alert

workflows:
  alert:
    params: { workflow: string, step: string | null, error: string }
    steps:
      - id: send
        retry: { attempts: 10, delay: 1m, backoff: 2 } # in case the mail server is down too
        email:
          to: on-call@chandlery.example
          subject: "{{ params.workflow }} failed"
          html: |
            <p><b>{{ params.workflow }}</b> failed{% if params.step %} at {{ params.step }}{% endif %}.</p>
            <pre>{{ params.error }}</pre>

  import_prices:
    steps:
      - read: data/prices.csv # there is no such file
      - export: out/prices.xlsx

  check_stock:
    steps:
      - read: data/stock.csv
      - validate: { rules: { counted: units >= 0 }, fail_below: 1 }

tests:
  a_failure_is_mailed:
    when: { run: import_prices }
    expect:
      runs: { import_prices: { failed: 1 }, alert: { succeeded: 1 } }
      mail: [{ to: on-call@chandlery.example, subject: import_prices failed, contains: prices.csv }]

  a_success_is_not:
    given:
      files: { data/stock.csv: "item,units\nanchor,14\n" }
    when: { run: check_stock }
    expect: { status: succeeded, mail: 0 }

  a_failed_alert_raises_no_alert:
    given:
      steps: { alert.send: { error: the mail server is down } }
    when: { run: check_stock }
    expect:
      runs: { check_stock: { failed: 1 }, alert: { failed: 1 } }
