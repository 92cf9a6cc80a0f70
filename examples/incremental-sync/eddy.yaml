# Copies the tickets that changed since the last run from a paged API into SQLite.
#
#   python3 helpdesk.py           stands in for the API, in another terminal
#   eddy run sync_tickets         takes all five tickets
#   eddy run sync_tickets         takes none, until you add a line with a higher `revision` to tickets.csv
#   eddy params reset sync_tickets
name: incremental-sync

connections:
  helpdesk:
    http:
      url: { env: HELPDESK_URL, default: "http://127.0.0.1:8731" }
      auth:
        bearer: { env: HELPDESK_TOKEN, default: demo-token }
  warehouse:
    sqlite: { path: out/warehouse.db }

workflows:
  sync_tickets:
    schedule: "*/15 * * * *"
    params:
      # The watermark. It moves only when the whole run succeeds.
      revision: { type: int, default: 0, keep: true }
    steps:
      - id: changes
        http:
          connection: helpdesk
          url: changes
          query: { after: "{{ params.revision }}" }
          rows_at: tickets
          next: { at: next_cursor, param: cursor }
      - if: rows | length == 0
        stop: nothing has changed
      # A ticket may have changed twice.
      - sql: |
          SELECT id, status, subject, revision
          FROM (SELECT *, row_number() OVER (PARTITION BY id ORDER BY revision DESC) AS age FROM input) AS ranked
          WHERE age = 1
          ORDER BY id
      # Loading the same rows again does no harm, so a crash here or before the commit loses and doubles nothing.
      - id: load
        idempotent: true
        write: { table: tickets, mode: upsert, key: id }
      - sql: { query: SELECT max(revision) FROM changes, into: revision }

tests:
  loads_the_newest_revision_and_moves_the_watermark:
    given:
      steps:
        changes: { rows: "revision,id,status,subject\n7,101,open,Jam\n8,101,closed,Jam\n" }
    when: { run: sync_tickets }
    expect:
      written: { load: [{ id: 101, status: closed }] }
      params: { sync_tickets: { revision: 8 } }

  keeps_the_watermark_when_the_load_fails:
    given:
      params: { sync_tickets: { revision: 6 } }
      steps:
        changes: { rows: [{ revision: 7, id: 101, status: open, subject: Jam }] }
        load: { error: the disk is full }
    when: { run: sync_tickets }
    expect:
      error: the disk is full
      params: { sync_tickets: { revision: 6 } }
