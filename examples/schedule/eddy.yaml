# Every weekday morning, a report of the month's meter readings so far.
#
#   eddy schedules list
#   eddy schedules backfill morning_report --from 2026-05-04 --until 2026-05-10
#   eddy serve
name: schedule
timezone: Europe/Lisbon

workflows:
  morning_report:
    schedule:
      cron: 30 6 * * MON-FRI
      except: [2026-05-06]
      catchup: all # after downtime, every missed day still gets its report
    steps:
      - read: data/readings.csv
      # `run.date` is the slot's day, however late the run is.
      - filter: day >= {{ run.date | start_of_month }} AND day < {{ run.date }}
      - sql: SELECT site, sum(kwh) AS kwh FROM input GROUP BY site ORDER BY site
      - export: "out/usage_{{ run.date }}.csv"

tests:
  a_week_has_four_reports:
    now: 2026-05-04T00:00:00Z # a Monday
    when: { advance: 7d }
    expect:
      runs: { morning_report: 4 }
      files:
        out/usage_2026-05-04.csv: [{ site: Braga, kwh: 505.5 }, { site: Faro, kwh: 280.5 }]
        out/usage_2026-05-06.csv: null
        out/usage_2026-05-09.csv: null
