"""The `transaction` step."""

import pytest
from flows import NO_DEBT, UNCHANGED, param, sql, transaction, write
from serving import DEADLINE

RESTOCK = sql("UPDATE stock SET units = units + 1")
RESTOCKED = [("buoy", 10), ("rope", 5)]
MAIL = {"email": {"to": "buyer@example.test", "subject": "Restocked", "text": "Done."}}
FAILS_ONCE = {"shell": "[ -e tried ] || { touch tried; exit 1; }"}


def test_steps_share_it(flow, database):
    inside = transaction(write(), RESTOCK, sql("SELECT sum(units) AS units FROM stock"))
    assert flow.rows(flow.csv("item,units\noar,1\n"), inside) == [{"units": 17}]
    assert ("oar", 2) in database.stock()


def test_nothing_shows_before_the_commit(flow, postgres):
    flow.connect("other", "postgres", url=postgres.url)
    peek = sql("SELECT sum(units) AS units FROM stock", connection="other")
    assert flow.rows(transaction(RESTOCK, peek, connection="db")) == [{"units": 13}]


@pytest.mark.parametrize(
    "step",
    [
        transaction(RESTOCK, {"fail": "no"}),
        transaction(RESTOCK, sql("SELECT nothing_here")),
        transaction(sql("UPDATE stock SET units = -1"), outputs=NO_DEBT),
        transaction(RESTOCK, {"shell": "sleep 300"}) | {"timeout": "500ms"},
        transaction({"for_each": {"in": [1, 2], "steps": [RESTOCK, {"if": "item.value == 2", "fail": "no"}]}}),
    ],
)
def test_failure_rolls_back(flow, database, step):
    flow.error(step)
    assert database.stock() == UNCHANGED


def test_refused_mail_rolls_back(flow, database, smtp):
    flow.mail_to(smtp)
    smtp.replies["buyer@example.test"] = ["550 no such user"]
    assert "550" in flow.error(transaction(RESTOCK, MAIL))
    assert database.stock() == UNCHANGED


def test_step_that_may_fail_undoes_only_itself(flow, database):
    doomed = sql("DELETE FROM stock; SELECT nothing_here") | {"on_error": "continue"}
    flow.run(transaction(RESTOCK, doomed, sql("INSERT INTO stock VALUES ('oar', 1)")))
    assert database.stock() == [("buoy", 10), ("oar", 1), ("rope", 5)]


@pytest.mark.parametrize("by_hand", [False, True])
def test_retry_repeats_the_sql_but_not_the_mail(flow, database, smtp, by_hand):
    flow.mail_to(smtp)
    step = transaction(RESTOCK, MAIL, FAILS_ONCE)
    if by_hand:
        flow.error(step)
        flow.project.eddy("runs", "retry", 1)
    else:
        flow.run(step | {"retry": {"attempts": 2}})
    assert database.stock() == RESTOCKED and len(smtp.mails) == 1


@pytest.mark.parametrize("pause", [{"wait": "50ms"}, FAILS_ONCE | {"retry": {"attempts": 2, "delay": "50ms"}}])
def test_pause_inside_loses_nothing(flow, database, pause):
    flow.run(transaction(RESTOCK, pause))
    assert database.stock() == RESTOCKED


def test_retry_of_a_later_step_does_not_repeat_it(flow, database):
    flow.error(transaction(RESTOCK), FAILS_ONCE)
    flow.project.eddy("runs", "retry", 1)
    assert database.stock() == RESTOCKED


def test_loops_and_called_workflows_join_it(flow, database):
    flow.sections["workflows"]["restock"] = {"steps": [RESTOCK]}
    loop = {"for_each": {"in": list(range(6)), "concurrency": 4, "steps": [{"call": "restock"}]}}
    flow.error(transaction(loop, {"fail": "no"}))
    assert database.stock() == UNCHANGED
    flow.run(transaction(loop))
    assert database.stock() == [("buoy", 15), ("rope", 10)]


def test_rollback_takes_a_watermark_with_it(flow, database):
    moved = sql("SELECT max(units) FROM stock", into="mark")
    step = transaction(RESTOCK, moved, {"fail": "no"}) | {"on_error": "continue"}
    assert flow.value(step, of="params.mark", params={"mark": param("int", 0, keep=True)}) == 0


def test_failure_handler_writes_after_the_rollback(flow, database):
    flow.error(transaction(RESTOCK, {"fail": "no"}) | {"on_failure": [sql("INSERT INTO stock VALUES ('oar', 0)")]})
    assert database.stock() == [("buoy", 9), ("oar", 0), ("rope", 4)]


@pytest.mark.parametrize("kind", ["transaction", "python"])
def test_called_workflow_cannot_block_it(flow, database, background, kind):
    code = "def run(context): context['conn'].execute('UPDATE stock SET units = 0')"
    inner = flow.python(code, connection="db") if kind == "python" else transaction(RESTOCK)
    flow.sections["workflows"]["inner"] = {"steps": [inner]}
    flow.define(transaction(RESTOCK, {"call": "inner"}, {"fail": "no"}))
    assert background("run", "work").wait(DEADLINE) in (1, 2) and database.stock() == UNCHANGED


def test_handler_inside_cannot_block_it(flow, database, background):
    flow.define(transaction(RESTOCK, {"fail": "no", "on_failure": [sql("UPDATE stock SET units = units")]}))
    assert background("run", "work").wait(DEADLINE) in (1, 2) and database.stock() == UNCHANGED


def test_sqlites_own_rollback_ends_it(flow, sqlite):
    doomed = sql("INSERT OR ROLLBACK INTO stock VALUES ('rope', 1)") | {"on_error": "continue"}
    flow.error(transaction(RESTOCK, doomed, RESTOCK))
    assert sqlite.stock() == UNCHANGED


def test_definition_errors(flow, sqlite):
    python = flow.python("def run(context): pass", connection="db")
    for inner in [python, RESTOCK | {"commit": True}, {"stop": "early"}, transaction(RESTOCK)]:
        assert "transaction" in flow.problems(transaction(inner))
