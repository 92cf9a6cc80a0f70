# Each run holds its worker for 50 ms, and computes nothing.
name: relay

events:
  knock: {}

automations:
  nap: { on: knock, run: nap }

workflows:
  nap:
    steps:
      - shell: exec sleep 0.05
