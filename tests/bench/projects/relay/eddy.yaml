# Runs of one trivial step, so that only the engine is measured.
name: relay

limits:
  idle_hops: 1000000000
  chain_runs: 1000000000
  open_runs: 1000000000

events:
  baton:
    fields: { legs: int }
  knock:
    fields: { count: int }

automations:
  take_baton: { on: baton, run: leg }
  answer_knock: { on: knock, run: answer }

workflows:
  leg:
    params: { legs: int }
    steps:
      - if: params.legs > 1
        fire:
          event: baton
          with: { legs: "{{ params.legs - 1 }}" }

  answer:
    params: { count: int }
    steps:
      - set: { count: "{{ params.count + 1 }}" }
