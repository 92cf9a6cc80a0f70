# Posts to a chat channel's incoming webhook: when stock runs low, and when any run fails.
#
#   python3 chat.py               stands in for the chat service and prints its messages, in another terminal
#   eddy run check_stock
#   eddy run import_prices        fails
name: chat-alert

connections:
  chat:
    http:
      # Whoever has a webhook's address can post to it, so Eddy masks it.
      url: { env: CHAT_WEBHOOK, default: "http://127.0.0.1:8732/hooks/stores", secret: true }

step_types:
  notify:
    description: Posts a message to the channel.
    fields: { message: string }
    steps:
      - id: post
        http:
          connection: chat
          json: { text: "{{ params.message }}" }

automations:
  alert_on_failure:
    on: run.failed
    throttle: { limit: 3, per: 10m }
    run: alert

workflows:
  alert:
    params: { workflow: string, error: string }
    steps:
      - notify: "{{ params.workflow }} failed: {{ params.error }}"

  check_stock:
    steps:
      - read: data/stock.csv
      - filter: units < reorder_at
      - if: rows | length > 0
        notify: "Running low: {{ rows | map(attribute='item') | join(', ') }}"

  import_prices:
    steps:
      - read: data/prices.csv # there is no such file
      - export: out/prices.xlsx

tests:
  alerts_of_a_failure:
    given:
      steps: { post: {} }
    when: { run: import_prices }
    expect:
      runs: { import_prices: { failed: 1 }, alert: 1 }

  stays_quiet_while_there_is_stock:
    given:
      files: { data/stock.csv: "item,units,reorder_at\nrope,180,50\n" }
      steps: { post: { error: nothing should be posted } }
    when: { run: check_stock }
    expect: { status: succeeded }
