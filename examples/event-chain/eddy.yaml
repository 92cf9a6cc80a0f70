# Three workflows that know nothing of each other, linked by events.
#
#   eddy run import_deliveries
name: event-chain

snapshots:
  deliveries: { batches: single }

events:
  deliveries_imported: { fields: { count: int } }
  carrier_late: { fields: { carrier: string, late: int } }

automations:
  review_import: { on: deliveries_imported, run: find_late_carriers }
  # The parameter `carrier` takes the event's field of that name.
  chase_carrier: { on: carrier_late, if: event.late >= 2, run: list_late_deliveries }

workflows:
  import_deliveries:
    steps:
      - read: data/deliveries.csv
      - save: deliveries
      # The event goes out with the save, so whatever it starts sees the new rows.
      - fire: { event: deliveries_imported, with: { count: "{{ rows | length }}" } }

  find_late_carriers:
    steps:
      - load: deliveries
      - sql: SELECT carrier, count(*) AS late FROM input WHERE arrived > promised GROUP BY carrier ORDER BY carrier
      - fire: { event: carrier_late, each: row }

  list_late_deliveries:
    params: { carrier: string }
    steps:
      - load: deliveries
      - filter: carrier = {{ params.carrier }} AND arrived > promised
      - export: "out/late_{{ params.carrier }}.csv"

tests:
  chases_a_carrier_that_was_late_twice:
    when: { run: import_deliveries }
    expect:
      runs: { find_late_carriers: 1, list_late_deliveries: 1 }
      snapshots: { deliveries: 8 }
      events:
        carrier_late: [{ carrier: Heron Freight, late: 2 }, { carrier: Tern Cargo, late: 1 }]
      files:
        out/late_Heron Freight.csv: [{ parcel: "00102" }, { parcel: "00105" }]
        out/late_Tern Cargo.csv: null

  once_is_forgiven:
    when: { fire: carrier_late, with: { carrier: Tern Cargo, late: 1 } }
    expect:
      runs: { list_late_deliveries: 0 }
