# A statement for each supplier, with that supplier's invoices alone. One address is wrong: correct it in
# data/suppliers.csv and run again, and only that statement goes out.
# It needs a mail server. To try it, start `mailpit --smtp 127.0.0.1:1025 --listen 127.0.0.1:8025`.
#
#   eddy run send_statements -p month=2026-08
name: supplier-statements

connections:
  mail:
    smtp:
      host: 127.0.0.1
      port: { env: SMTP_PORT, default: 1025 }
      tls: none
      from: Accounts payable <payables@shipyard.example>

workflows:
  send_statements:
    params: { month: string }
    steps:
      - id: suppliers
        read: data/suppliers.csv
      - id: invoices
        read: data/invoices.csv
      - sql: |
          SELECT i.*, s.email FROM invoices i LEFT JOIN suppliers s ON s.supplier = i.supplier
          WHERE i.month = {{ params.month }} ORDER BY i.invoice
      - for_each:
          by: [supplier, email]
          steps:
            - sql: SELECT invoice, due, amount FROM input
            - on_error: continue
              email:
                to: "{{ item.email }}"
                subject: "Statement for {{ params.month }}"
                html_file: statement.html
                attach:
                  - name: "statement_{{ params.month }}.xlsx"
                status_column: status
                once_per: "{{ item.supplier }} {{ params.month }}"
      - sql: SELECT supplier, sum(amount) AS amount, status FROM input GROUP BY supplier, status ORDER BY supplier
      - export: "out/statements_{{ params.month }}.csv"

tests:
  a_wrong_address_holds_up_no_other:
    when: { run: send_statements, params: { month: 2026-08 } }
    expect:
      mail:
        - { to: accounts@cordage.example, contains: "1,552.90", attachments: [statement_2026-08.xlsx] }
        - { to: billing@paints.example, contains: "2,890.00" }
        - { to: ledger@chain.example, contains: "5,125.75" }
      files:
        out/statements_2026-08.csv: |
          supplier,status
          Baltic Cordage,SENT
          Hull & Deck Paints,SENT
          Nordkette,SENT
          Quay Timber,FAIL

  a_second_run_sends_nothing:
    when:
      - { run: send_statements, params: { month: 2026-07 } }
      - { run: send_statements, params: { month: 2026-07 } }
    expect: { mail: 1 }
