"""The `http` step: replies as tables, and paging."""

import gzip
from decimal import Decimal

import pytest
from scripted_web import Answer, busy, raw_json


@pytest.fixture
def get(web):
    """A step that gets these answers."""
    return lambda *script, **fields: {"http": {"url": f"{web.answers(*script).url}/list?size=1", **fields}}


def page(number, **more):
    return {"items": [{"n": number}], **more}


def test_cells_lose_nothing(flow, get):
    text = (
        '[{"id": "007", "price": 10.10, "big": 12345678901234567890123, "tags": {"a":[1]}}, {"id": "8", "new": true}]'
    )
    flow.run(get(raw_json(text)), {"export": "cells.csv"})
    assert (flow.folder / "cells.csv").read_text().splitlines() == [
        "id,price,big,tags,new",
        '007,10.10,12345678901234567890123,"{""a"":[1]}",',
        "8,,,,true",
    ]


@pytest.mark.parametrize(
    "reply, fields, rows",
    [
        ({"n": 1}, {}, [{"n": 1}]),
        ([], {}, []),
        ({"data": page(1)}, {"rows_at": "data.items"}, [{"n": 1}]),
        (page(1), {"rows_at": "items", "method": "POST"}, [{"n": 1}]),
        ({"n": 1}, {"method": "POST"}, [{"input": 1}]),
        (Answer(204), {"method": "DELETE"}, [{"input": 1}]),
        (raw_json('\ufeff[{"n": 1}]'), {}, [{"n": 1}]),
        (b'[{"n": 1}]', {}, [{"n": 1}]),
        (Answer(200, b"n\r\n1\r\n", {"Content-Type": "text/csv; charset=utf-8"}), {}, [{"n": 1}]),
        (Answer(200, b'{"n": 1}\n{"n": 2}\n', {"Content-Type": "application/x-ndjson"}), {}, [{"n": 1}, {"n": 2}]),
    ],
)
def test_table(flow, get, reply, fields, rows):
    assert flow.rows(flow.csv("input\n1\n"), get(reply, **fields)) == rows


@pytest.mark.parametrize(
    "reply, value",
    [
        ({"a": [1]}, {"a": [1]}),
        ("Grüße".encode(), "Grüße"),
        (Answer(200, "Grüße".encode("latin-1"), {"Content-Type": "text/plain; charset=iso-8859-1"}), "Grüße"),
    ],
)
def test_value(flow, get, reply, value):
    assert flow.value(get(reply)) == value


@pytest.mark.parametrize(
    "reply, named",
    [({"results": []}, "results"), (b"<html>Sign in</html>", "JSON"), (raw_json('{"items": ['), "JSON")],
)
def test_reply_without_the_rows_fails(flow, get, reply, named):
    assert named in flow.error(get(reply, rows_at="items"))


@pytest.mark.parametrize(
    "next_page, script, paths",
    [
        (
            "links.next",
            [page(1, links={"next": "/list?p=2"}), page(2, links={"next": "?p=3"}), page(3, links={"next": None})],
            ["/list?size=1", "/list?p=2", "/list?p=3"],
        ),
        (
            {"at": "more", "param": "cursor"},
            [page(1, more="a&b"), page(2, more=7), page(3, more="")],
            ["/list?size=1", "/list?size=1&cursor=a%26b", "/list?size=1&cursor=7"],
        ),
        (
            {"header": "link"},
            [
                Answer(200, page(1), {"Link": '</last>; rel="last", </list?ids=1,2>; rel="next"'}),
                Answer(200, page(2), {"Link": "</3>; rel=next"}),
                Answer(200, page(3), {"Link": '</first>; rel="prev"'}),
            ],
            ["/list?size=1", "/list?ids=1,2", "/3"],
        ),
        (
            {"header": "x-cursor", "param": "after"},
            [*(Answer(200, page(number), {"X-Cursor": number}) for number in (1, 2)), page(3)],
            ["/list?size=1", "/list?size=1&after=1", "/list?size=1&after=2"],
        ),
        (
            "next",
            [page(1, next="/2"), busy(), page(2, next="/e"), {"items": [], "next": "/3"}, page(3)],
            ["/list?size=1", "/2", "/2", "/e", "/3"],
        ),
    ],
)
def test_paging(flow, web, get, next_page, script, paths):
    assert flow.rows(get(*script, rows_at="items", next=next_page)) == [{"n": 1}, {"n": 2}, {"n": 3}]
    assert web.paths == paths


@pytest.mark.parametrize("query, pages", [({}, [1, 2]), ({"page": 0}, [0, 1, 2])])
def test_page_numbers_count_until_an_empty_page(flow, get, query, pages):
    def numbered(request):
        number = int(request.query.get("page", 1))
        return [{"n": number}] if number < 3 else []

    assert [row["n"] for row in flow.rows(get(numbered, next={"param": "page"}, query=query))] == pages


def test_no_content_is_an_empty_page(flow, get):
    assert flow.rows(get([{"n": 1}], Answer(204), next={"param": "page"})) == [{"n": 1}]


def test_broken_json_is_no_success(flow, get):
    assert "JSON" in flow.error(flow.csv("input\n1\n"), get(raw_json('[{"n": 1},')))


def test_pages_may_differ_in_shape(flow, get):
    pages = [{"n": 1, "note": None}], [{"n": 2.5, "note": "x", "new": 1}], []
    assert flow.rows(get(*pages, next={"param": "page"})) == [
        {"n": 1, "note": None, "new": None},
        {"n": Decimal("2.5"), "note": "x", "new": 1},
    ]


def test_next_page_stays_on_the_origin(flow, get, new_web):
    other = new_web()
    assert other.url in flow.error(get(page(1, next=other.url), rows_at="items", next="next"))
    assert other.requests == []


def test_endless_paging_fails(flow, web, get):
    flow.error(get(page(1, next="/again"), rows_at="items", next="next"))
    assert len(web.requests) <= 3
    assert "max_pages" in flow.error(get(lambda request: [request.query], next={"param": "page"}, max_pages=5))
    assert "next.param" in flow.error(get([{"n": 1}], next={"param": "ignored"}))


@pytest.mark.parametrize(
    "reply",
    [
        Answer(body=b"x" * 5000),
        Answer(body=b"x" * 5000, headers={"Content-Length": None}),
        Answer(body=gzip.compress(b"[" + b" " * 500_000 + b"]"), headers={"Content-Encoding": "gzip"}),
        lambda request: [{"text": "x" * 400} | request.query],
    ],
)
def test_size_limit(flow, get, reply):
    assert "max_bytes" in flow.error(get(reply, next={"param": "page"}, max_bytes=1000))


def test_size_limit_holds_for_a_page_that_grows_when_decoded(flow, get):
    def page(request):
        rows = f'[{{"page": {request.query.get("page", 1)}, "word": "{"ü" * 600}"}}]'
        return Answer(200, rows.encode("latin-1"), {"Content-Type": "application/json; charset=iso-8859-1"})

    assert "max_bytes" in flow.error(get(page, next={"param": "page"}, max_bytes=1000, max_pages=5))
