"""Watched folders."""

import hashlib
import time

import pytest
from serving import until

WATCHED = """
    name: shop
    events:
      arrived: { watch: "inbox/{day}.csv", settle: SETTLE }
    workflows:
      take_in:
        params: { path: path, day: string }
        steps:
          - read: "{{ params.path }}"
          - STEP
    automations:
      take_in: { on: arrived, run: take_in }
"""
CSV = "id\n1\n"


@pytest.fixture
def watch(project, serve):
    def start(settle="200ms", step="stop: done"):
        return serve(project.define(WATCHED.replace("SETTLE", settle).replace("STEP", step)))

    return start


def days(server, count):
    return sorted(run["params"]["day"] for run in server.succeeded("take_in", count))


def test_a_file_fires_only_once_it_has_settled(project, watch):
    server = watch(settle="3s")
    path = project.write("inbox/monday.csv", CSV)
    for row in range(18):
        time.sleep(0.2)
        with path.open("a") as file:
            file.write(f"{row}\n")
    server.succeeded("take_in", 1)
    (event,), contents = server.items("events"), path.read_bytes()
    facts = {"size": len(contents), "sha256": hashlib.sha256(contents).hexdigest()}
    assert event["payload"] == {"path": "inbox/monday.csv", "day": "monday", **facts}


def test_each_version_fires_once_also_if_it_came_while_the_server_was_down(project, watch):
    server = watch()
    first = project.write("inbox/a.csv", CSV)
    for other in ["inbox/.hidden.csv", "inbox/b.csv.part", "inbox/~$b.csv", "inbox/deeper/b.csv", "inbox/b.txt"]:
        project.write(other, CSV)
    assert days(server, 1) == ["a"]
    server.kill()
    first.touch()
    project.write("inbox/b.csv", CSV)
    assert days(server.start(), 2) == ["a", "b"]
    first.write_text(CSV + "2\n")
    assert days(server, 3) == ["a", "a", "b"]


MOVE = 'move: { path: "{{ params.path }}", to: "done/{{ params.day }}.csv" }'


def test_a_file_is_moved_only_by_a_run_that_succeeds(project, watch):
    server = watch(step=f"{MOVE}\n          - {{ fail: unwanted, if: params.day == 'bad' }}")
    good, bad = project.write("inbox/good.csv", CSV), project.write("inbox/bad.csv", CSV)
    until(lambda: server.total("runs", status="failed") == server.total("runs", status="succeeded") == 1)
    until(lambda: not good.exists())
    assert bad.exists()
    assert [(file.name, file.read_text()) for file in (project.folder / "done").iterdir()] == [("good.csv", CSV)]


def test_a_file_that_was_moved_away_fires_again_when_it_comes_back_at_once(project, watch):
    server = watch(step=MOVE)
    path, moved = project.write("inbox/a.csv", CSV), project.folder / "done/a.csv"
    until(lambda: server.total("runs", status="succeeded") and not path.exists())
    moved.unlink()
    project.write("inbox/a.csv", CSV)
    assert days(server, 2) == ["a", "a"]


def test_a_watched_event_cannot_be_posted(watch):
    assert "watched folder" in watch().post("events/arrived", {"path": "eddy.yaml"}).problem(403)


def test_a_file_waits_while_there_is_no_room(project, serve):
    yaml = WATCHED.replace("SETTLE", "200ms").replace("STEP", "stop: done")
    project.define(yaml + "    limits: { free_megabytes: 1000000000000 }").write("inbox/a.csv", CSV)
    server = serve(project)
    until(lambda: "free_megabytes" in server.log)
    project.define(yaml)
    assert days(server, 1) == ["a"]
    assert server.total("events", rejected="true") == 0
