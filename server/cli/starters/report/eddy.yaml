# yaml-language-server: $schema=eddy.schema.json
# A workbook every weekday morning, and a mail if you give an address
#
# Try: eddy run report_visits
#
# To see the mail without sending it: eddy run report_visits -p to=team@example.com --dry-run
# To keep the schedule: eddy serve
timezone: UTC

connections:
  mail:
    smtp:
      host: { env: SMTP_HOST }
      user: { env: SMTP_USER }
      password: { env: SMTP_PASSWORD }
      from: Reports <reports@example.com>

workflows:
  report_visits:
    schedule: 0 7 * * MON-FRI
    params:
      to: { type: string | null, default: null, description: Who gets the report. With null no mail goes }
    steps:
      - id: visits
        read: data/visits.csv
      - id: totals
        sql: |
          SELECT museum, sum(visitors) AS visitors, sum(takings) AS takings
          FROM visits GROUP BY museum ORDER BY visitors DESC
      - export:
          path: "out/visits_{{ run.date }}.xlsx"
          sheets: { Totals: totals, Days: visits }
      - if: params.to is not none
        email:
          to: "{{ params.to }}"
          subject: "{{ rows | sum(attribute='visitors') | number(0) }} visitors up to {{ run.date }}"
          html: "<h2>Visits by museum</h2>{{ rows | html_table }}"
          attach:
            - path: "out/visits_{{ run.date }}.xlsx"

# `eddy test` runs these. They write no file, send no mail and change no state.
tests:
  runs_on_monday_but_not_at_the_weekend:
    now: 2027-01-02T00:00:00Z # a Saturday
    when: { advance: 3d }
    expect:
      runs: { report_visits: 1 }
      mail: 0

  mails_the_totals:
    given:
      files:
        data/visits.csv: |
          day,museum,visitors,takings
          2027-01-04,Maritime,900,7200.00
          2027-01-05,Maritime,350,2800.00
    when: { run: report_visits, params: { to: team@example.com }, date: 2027-01-06 }
    expect:
      mail:
        - to: team@example.com
          subject: 1,250 visitors up to 2027-01-06
          contains: Maritime
          attachments: [visits_2027-01-06.xlsx]
