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
