# A library's nightly work, as a folder of SQL and Python tasks. DATABASE_URL may also be a postgres:// address.
#
#   export DATABASE_URL=sqlite://out/library.db
#   DAILY_FEE=25 eddy run nightly      charges the late fees
#   DAILY_FEE=2500 eddy run nightly    fails its check, and leaves the fees as they were
#   pytest nightly                     tests the Python task, without Eddy
name: nightly-tasks

workflows:
  nightly:
    schedule: "30 2 * * *"
    tasks: nightly

tests:
  runs_every_night:
    when: { advance: 2d }
    given:
      steps: { loans: {}, late_fees: {}, balances: {} }
    expect:
      runs: { nightly: 2 }

  fails_with_its_task:
    when: { run: nightly }
    given:
      steps: { loans: {}, late_fees: { error: a fee is too high } }
    expect: { error: a fee is too high }
