"""An event loop and a mailing. Each runs three times at once, and halts in the first until it is released."""

import collections
import random
import threading

from fleet import HOLD
from mail_servers import define
from serving import DEADLINE, until

PARTS = ["north", "south", "west"]


class EventLoop:
    """Totals one ship at a time. Results are only appended, so a run that commits twice shows."""

    SHIPS = 25
    YAML = """
        name: fleet
        limits: { free_megabytes: 0 }
        events:
          padding: {}
          berth_free: { fields: { port: string } }
          docked: { fields: { port: string, ship: int } }
        snapshots:
          cargo: { batches: single, scope: chain }
          at_anchor: { batches: single, scope: chain }
          totals: { batches: multi }
        automations:
          dock: { on: berth_free, run: dock }
          unload: { on: docked, run: unload }
        workflows:
          open:
            params: { port: string }
            steps:
              - read: "{{ params.port }}.csv"
              - save: cargo
              - sql: SELECT DISTINCT ship FROM input ORDER BY ship
              - save: at_anchor
              - fire: { event: berth_free, with: { port: "{{ params.port }}" } }
          dock:
            params: { port: string }
            steps:
              - load: at_anchor
              - { id: next, split: { first: 1 } }
              - fire: { event: docked, each: row, with: { port: "{{ params.port }}" } }
              - { from: next.rest, save: at_anchor }
          unload:
            params: { port: string, ship: int }
            steps:
              - load: cargo
              - sql: >
                  SELECT {{ params.port }} AS port, ship, sum(tons) AS tons FROM input
                  WHERE ship = {{ params.ship }} GROUP BY ship
              - save: totals
              - if: params.port == 'north' and params.ship == 5
                idempotent: true
                shell: HOLD
              - fire: { event: berth_free, with: { port: "{{ params.port }}" } }
    """

    def __init__(self, project, _smtp):
        project.define(self.YAML.replace("HOLD", HOLD))
        chance, self.totals = random.Random(7), collections.Counter()
        for port in PARTS:
            rows = [(row % self.SHIPS, chance.randrange(100)) for row in range(1000)]
            project.write(f"{port}.csv", "ship,tons\n" + "".join(f"{ship},{tons}\n" for ship, tons in rows))
            for ship, tons in rows:
                self.totals[port, ship] += tons

    def start(self, fleet):
        """Gives the run that has halted."""
        self.fleet = fleet
        for port in PARTS:
            fleet.start("open", port=port)
        fleet.held()
        runs = fleet.server.items("runs", workflow="unload", status="running")
        return next(run["id"] for run in runs if run["params"] == {"port": "north", "ship": 5})

    def release(self):
        self.fleet.open_gate()

    def check(self, _may_be_unknown):
        server, ships = self.fleet.server, len(self.totals)
        totals = [((row["port"], row["ship"]), row["tons"]) for row in server.get("snapshots/totals/rows")]
        assert sorted(totals) == sorted(self.totals.items())
        runs = collections.Counter((run["workflow"], run["status"]) for run in server.items("runs"))
        counts = {"open": len(PARTS), "dock": ships + len(PARTS), "unload": ships}
        assert runs == {(workflow, "succeeded"): count for workflow, count in counts.items()}
        docked = [
            (event["payload"]["port"], event["payload"]["ship"]) for event in server.items("events", name="docked")
        ]
        assert sorted(docked) == sorted(self.totals)


class Mailing:
    """Halts with one mail received and not yet answered. A run has one mail under way at a time."""

    HALTS_AT = "north5@example.test"
    YAML = """
        name: fleet
        limits: { free_megabytes: 0 }
        events:
          padding: {}
          mailed: { fields: { list: string } }
        snapshots:
          outcomes: { batches: multi }
        workflows:
          notify:
            params: { list: string }
            steps:
              - read: "{{ params.list }}.csv"
              - on_error: continue
                email: { each: row, to: "{{ row.email }}", subject: "For {{ row.email }}", text: Hi, status_column: status }
              - save: outcomes
              - fire: { event: mailed, with: { list: "{{ params.list }}" } }
    """

    def __init__(self, project, smtp):
        define(project, smtp, self.YAML, max_connections=1)
        self.smtp, self.addresses = smtp, []
        self.halted, self.released = threading.Event(), threading.Event()
        smtp.on_mail = self.on_mail
        for name in PARTS:
            addresses = [f"{name}{number}@example.test" for number in range(40)]
            project.write(f"{name}.csv", "\n".join(["email", *addresses]))
            self.addresses += addresses

    def on_mail(self, mail):
        if mail.recipients == [self.HALTS_AT]:
            self.halted.set()
            self.released.wait(DEADLINE)

    def start(self, fleet):
        self.fleet = fleet
        runs = [fleet.start("notify", list=name) for name in PARTS]
        until(self.halted.is_set)
        return runs[0]

    def release(self):
        self.released.set()

    def check(self, may_be_unknown):
        server, delivered = self.fleet.server, self.smtp.delivered
        rows = server.get("snapshots/outcomes/rows")
        assert sorted(row["email"] for row in rows) == sorted(self.addresses)
        sent, unknown = ({row["email"] for row in rows if row["status"] == status} for status in ["SENT", "UNKNOWN"])
        assert sent | unknown == set(self.addresses)
        assert len(unknown) <= (len(PARTS) if may_be_unknown else 0), unknown
        assert len(set(delivered)) == len(delivered) and sent | {self.HALTS_AT} <= set(delivered)
        assert all(mail["Subject"] == f"For {mail.recipients[0]}" for mail in self.smtp.mails)
        assert sorted(event["payload"]["list"] for event in server.items("events", name="mailed")) == PARTS
        server.succeeded("notify", len(PARTS))
