# Checks each depot's shipments on their own, in two ways that give the same results.
#
#   eddy run check_by_events    three workflows, two events, and a snapshot as the loop's memory
#   eddy run check_in_one_step  one for_each
name: looping-validation

rulesets:
  shipment:
    rules:
      has_customer: { column: customer, not_null: true }
      postcode_ok: { column: postcode, matches: '^\d{5}$' }
      weight_ok: kilos BETWEEN 0.1 AND 1000

# With `scope: chain` each loop has its own copies, so two can run at once.
snapshots:
  shipments: { batches: single, scope: chain }
  depots_left: { batches: single, scope: chain }
  results: { batches: multi, scope: chain }

events:
  depot_wanted: {}
  depot_picked: { fields: { depot: string | null } }

automations:
  pick: { on: depot_wanted, run: pick_depot }
  check: { on: depot_picked, run: check_depot }

workflows:
  # Remembers the rows, and the depots to go through.
  check_by_events:
    steps:
      - read: data/shipments.csv
      - save: shipments
      - sql: SELECT DISTINCT depot FROM input ORDER BY depot
      - save: depots_left
      - fire: depot_wanted

  # Takes one depot off the list. With none left nothing is fired, and the loop ends.
  pick_depot:
    steps:
      - load: depots_left
      - id: next
        split: { first: 1 }
      - fire: { event: depot_picked, each: row }
      - from: next.rest
        save: depots_left
      - if: steps.next.row_count > 0
        stop: a depot was picked
      - load: results
      - export: out/by_events.csv

  # Checks that depot, and asks for the next.
  check_depot:
    params: { depot: string | null }
    steps:
      - load: shipments
      - filter: depot IS NOT DISTINCT FROM {{ params.depot }}
      - id: checked
        validate: { ruleset: shipment, by: depot }
      - from: checked.by_rule
        save: results
      - fire: depot_wanted

  check_in_one_step:
    steps:
      - read: data/shipments.csv
      - for_each:
          by: depot
          steps:
            - id: checked
              validate: { ruleset: shipment }
            - sql: SELECT * FROM checked.by_rule
      - export: out/in_one_step.csv

tests:
  by_events:
    given: &two_depots
      files:
        data/shipments.csv: |
          shipment,depot,customer,postcode,kilos
          S-01,Dresden,Elbe Ceramics,01067,12.5
          S-02,Dresden,Lausitz Glass,2625,8.2
          S-03,,Harz Timber,38855,2200.0
    when: { run: check_by_events }
    expect:
      runs: { pick_depot: 3, check_depot: 2 }
      events: { depot_picked: [{ depot: Dresden }, { depot: null }] }
      files:
        out/by_events.csv: &results |
          depot,rule,passed,failed
          Dresden,has_customer,2,0
          Dresden,postcode_ok,1,1
          Dresden,weight_ok,2,0
          ,has_customer,1,0
          ,postcode_ok,1,0
          ,weight_ok,0,1

  in_one_step:
    given: *two_depots
    when: { run: check_in_one_step }
    expect:
      files: { out/in_one_step.csv: *results }
