# Every morning, yesterday's landings by port: a table in the mail, and a workbook beside it.
# It needs a mail server. To try it, start `mailpit --smtp 127.0.0.1:1025 --listen 127.0.0.1:8025`.
#
#   eddy connections test mail
#   eddy run report_landings --date 2026-09-15
#   eddy serve
name: morning-report
timezone: Europe/Dublin

connections:
  mail:
    smtp:
      host: 127.0.0.1
      port: { env: SMTP_PORT, default: 1025 }
      tls: none
      from: Harbour reports <reports@harbour.example>

workflows:
  report_landings:
    schedule: 0 7 * * *
    on_failure:
      - email: operations@harbour.example
    steps:
      - read: data/landings.csv
      - sql: |
          SELECT port, count(*) AS landings, sum(kg) AS kg, sum(value) AS value
          FROM input WHERE day = {{ run.date | add_days(-1) }}
          GROUP BY port ORDER BY kg DESC
      - if: rows | length > 0
        email:
          to: [managers@harbour.example, auction@harbour.example]
          subject: >-
            Landings on {{ run.date | add_days(-1) | date('%d %b %Y') }}:
            {{ rows | sum(attribute='kg') | number(0) }} kg
          html: |
            <h2>Yesterday's landings</h2>
            <p>They were worth €{{ rows | sum(attribute='value') | number(2) }}.</p>
            {{ rows | html_table }}
          attach:
            - name: "landings_{{ run.date | add_days(-1) }}.xlsx"
          once_per: "{{ run.date }}" # a second run for the day sends nothing

tests:
  goes_out_at_seven:
    now: 2026-09-15T05:30:00Z # 06:30 in Dublin
    when: { advance: 1h }
    expect:
      mail:
        - to: [managers@harbour.example, auction@harbour.example]
          subject: "Landings on 14 Sep 2026: 21,470 kg"
          contains: Killybegs
          attachments: [landings_2026-09-14.xlsx]

  goes_out_once_a_day:
    when:
      - { run: report_landings, date: 2026-09-15 }
      - { run: report_landings, date: 2026-09-15 }
    expect: { mail: 1 }

  no_landings_no_mail:
    when: { run: report_landings, date: 2026-01-01 }
    expect: { mail: 0 }
