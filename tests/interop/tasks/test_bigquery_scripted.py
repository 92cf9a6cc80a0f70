"""BigQuery, against a scripted server: what is asked of it, paging, slow jobs and errors."""

import base64
import json
import subprocess

import pytest
from flows import param, sql, transaction, write
from mail_servers import HANG_UP
from scripted_web import Answer, busy
from serving import until

REGION = "europe-north1"
QUERY = sql("SELECT n FROM numbers")
ROWS = [{"n": 1}, {"n": 2}, {"n": 3}]


class Jobs:
    """Every job runs in one region, and gives three pages of one row."""

    def __init__(self):
        self.made, self.cancelled, self.polls = {}, [], 0
        self.status = {"state": "DONE"}

    def job(self, name):
        return {"jobReference": {"jobId": name, "location": REGION}, "status": self.status}

    def __call__(self, request):
        kind, *rest = request.route.removeprefix("/bigquery/v2/projects/harbour/").split("/")
        if not rest:
            name = request.json["jobReference"]["jobId"]
            if name in self.made:
                return Answer(409, {"error": {"message": f"Already Exists: Job harbour:{REGION}.{name}"}})
            self.made[name] = request.json["configuration"]["query"]
            return self.job(name) | {"status": {"state": "PENDING"}}
        if request.query.get("location") != REGION or rest[0] not in self.made:
            return Answer(404, {"error": {"message": f"Not found: Job harbour:{rest[0]}"}})
        if kind == "queries":
            number = int(request.query.get("pageToken", "page=1").removeprefix("page="))
            page = {"jobComplete": True, "schema": {"fields": [{"name": "n", "type": "INTEGER"}]}}
            return page | {"rows": [{"f": [{"v": str(number)}]}], "pageToken": f"page={number + 1}" * (number < 3)}
        self.cancelled += rest[:1] * (rest[-1] == "cancel")
        self.polls += 1
        return self.job(rest[0])


@pytest.fixture
def account(flow, web):
    def connect(credentials="none", **fields):
        flow.connect("db", "bigquery", project="harbour", endpoint=web.url, credentials=credentials, **fields)

    return connect


@pytest.fixture
def jobs(account, web):
    account()
    return web.answers(Jobs()).script[0]


def test_dry_run_finds_a_write_behind_an_escaped_quote(flow, web, jobs):
    flow.define(sql(r"SELECT 'it\'s'; DELETE FROM numbers WHERE true")).eddy("run", "work", "--dry-run")
    assert web.requests == []


def test_request(flow, web, account, jobs):
    account(location=REGION, dataset="shop", max_bytes_billed=10**9)
    params = {"price": param("decimal", "10.50"), "at": param("datetime", "2027-01-31T09:30:00Z")}
    flow.run(sql("SELECT {{ params.price }}, {{ params.at }}, '@x' # it's\nWHERE 1 IN {{ [1, 2] }}"), params=params)
    (query,) = jobs.made.values()
    assert (query["useLegacySql"], query["parameterMode"], query["maximumBytesBilled"]) == (
        False,
        "NAMED",
        "1000000000",
    )
    assert query["defaultDataset"] == {"projectId": "harbour", "datasetId": "shop"}
    assert [(it["parameterType"], it["parameterValue"]) for it in query["queryParameters"]] == [
        ({"type": "NUMERIC"}, {"value": "10.50"}),
        ({"type": "TIMESTAMP"}, {"value": "2027-01-31 09:30:00.000000+00:00"}),
        ({"type": "ARRAY", "arrayType": {"type": "INT64"}}, {"arrayValues": [{"value": "1"}, {"value": "2"}]}),
    ]
    assert not any(web.sent("Authorization"))


def test_result_goes_to_a_table(flow, web, jobs):
    flow.run(sql("SELECT 1", into_table="shop.numbers"))
    (query,) = jobs.made.values()
    assert query["destinationTable"] == {"projectId": "harbour", "datasetId": "shop", "tableId": "numbers"}
    assert query["writeDisposition"] == "WRITE_TRUNCATE" and "pageToken" not in "".join(web.paths)


def test_slow_job_and_its_pages(flow, web, jobs):
    jobs.status = {"state": "RUNNING"}

    def finish(request):
        jobs.status = {"state": "DONE"}
        return jobs(request)

    web.answers(jobs, jobs, busy(), jobs, finish, {"jobComplete": False}, jobs, busy(500), jobs)
    assert flow.rows(QUERY) == ROWS


@pytest.mark.parametrize("location", [{"location": REGION}, {}])
def test_lost_reply_makes_no_second_job(flow, web, account, jobs, location):
    account(**location)
    web.answers(lambda request: jobs(request) and HANG_UP, jobs)
    assert flow.rows(QUERY) == ROWS and len(jobs.made) == 1


def test_restart_finds_the_job_again(flow, account, jobs, crash):
    account(location=REGION)
    jobs.status = {"state": "RUNNING"}
    flow.define(sql("INSERT INTO numbers VALUES (1)"))
    crash(lambda: jobs.polls)
    jobs.status = {"state": "DONE"}
    flow.project.eddy("resume")
    assert (len(jobs.made), jobs.cancelled, flow.last_run()["status"]) == (1, [], "succeeded")


def test_each_attempt_iteration_and_run_has_its_own_job(flow, jobs):
    jobs.status = {"state": "DONE", "errorResult": {"reason": "backendError", "message": "Out of slots"}}
    assert "Out of slots" in flow.error(QUERY | {"retry": {"attempts": 2}})
    jobs.status = {"state": "DONE"}
    flow.project.eddy("runs", "retry", 1)
    flow.run({"for_each": {"in": [1, 2], "steps": [QUERY]}})
    assert len(jobs.made) == 5


def test_timeout_and_cancel_end_the_job(flow, jobs, background):
    jobs.status = {"state": "RUNNING"}
    assert "1s" in flow.error(QUERY | {"timeout": "1s"})
    flow.define(QUERY)
    eddy = background("run", "work")
    until(lambda: len(jobs.made) == 2)
    flow.project.eddy("runs", "cancel", 2)
    eddy.wait(60)
    assert jobs.cancelled == list(jobs.made)


def test_refusals(flow, web, jobs):
    jobs.status = {"state": "DONE", "errorResult": {"reason": "bytesBilledLimitExceeded", "message": "Too much"}}
    assert "max_bytes_billed" in flow.error(QUERY)
    web.answers(Answer(403, {"error": {"message": "Access Denied: Table numbers"}}))
    assert "Access Denied" in flow.error(QUERY)


def test_key_file_signs_requests(flow, web, account, jobs):
    pem = subprocess.run(["openssl", "genpkey", "-algorithm", "RSA"], check=True, capture_output=True, text=True).stdout
    key = {"type": "service_account", "client_email": "eddy@example.test", "private_key": pem, "private_key_id": "1"}
    flow.project.write("key.json", json.dumps(key | {"project_id": "harbour", "token_uri": web.url}))
    account("key.json")
    flow.run(QUERY)
    (header,) = set(web.sent("Authorization"))
    assert json.loads(base64.urlsafe_b64decode(header.split(".")[1] + "=="))["iss"] == "eddy@example.test"
    assert "key.json" in flow.error({"read": "key.json"})


@pytest.mark.parametrize("name", ["missing.json", "empty.json"])
def test_unusable_key_file(flow, web, account, name):
    flow.project.write("empty.json", "{}")
    account(name)
    assert "`credentials`" in flow.error(QUERY) and web.requests == []


def test_steps_that_need_a_rollback_are_refused(flow, jobs):
    for step in [write(connection="db"), transaction(QUERY, connection="db")]:
        assert "no rollback" in flow.problems(flow.csv("n\n1\n"), step)
