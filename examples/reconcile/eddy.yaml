# Compares the bank's statement with the ledger, and puts the differences in a workbook.
#
#   eddy run reconcile
#   eddy run reconcile -p tolerance=0
name: reconcile

workflows:
  reconcile:
    params:
      tolerance: { type: decimal, default: 0.01, description: The largest difference that is not reported }
    steps:
      - id: ledger
        read: data/ledger.csv
      # Semicolons and decimal commas, which need no options.
      - read: data/bank.csv
      - id: diff
        compare: { against: ledger, key: reference, tolerance: "{{ params.tolerance }}" }
      - export:
          path: out/differences.xlsx
          sheets:
            Bank only: diff.added
            Ledger only: diff.removed
            Different: diff.changed
            Repeated: diff.duplicates

tests:
  # A workbook is compared by its first sheet.
  finds_the_fee_that_was_not_booked:
    when: { run: reconcile }
    expect:
      files:
        out/differences.xlsx: [{ reference: F-007, payee: Account fee }]

  needs_the_reference:
    given:
      files: { data/bank.csv: "payee;amount\nSpa Water;18,20\n" }
    when: { run: reconcile }
    expect: { error: reference }
