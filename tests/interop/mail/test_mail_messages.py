"""What a mail holds, as Python's parser reads it."""

import io
import json
from xml.etree import ElementTree

import openpyxl
import pytest
from mail_servers import define

STOCK = "item,units,price\nR&D <kit>,1200,10.10\n007,3,0.50\n"


@pytest.fixture
def send(project, smtp):
    """Mails stock.csv. `value` is `params.value`."""

    def run(fields, value="", code=0, stock=STOCK, **account):
        project.write("stock.csv", stock)
        step = json.dumps({"to": "a@example.test", "subject": "Stock"} | fields, ensure_ascii=False)
        yaml = f"""
            workflows:
              send:
                params: {{ value: string }}
                steps:
                  - read: stock.csv
                  - email: {step}
            """
        return define(project, smtp, yaml, **account).eddy("run", "send", "-p", f"value={value}", code=code)

    return run


@pytest.mark.parametrize(
    "to, recipients",
    [
        (["a@example.test", "b@example.test"], [("", "a@example.test"), ("", "b@example.test")]),
        ("a@example.test, Bay <b@example.test>", [("", "a@example.test"), ("Bay", "b@example.test")]),
        ('"Desk, Front" <desk@example.test>', [("Desk, Front", "desk@example.test")]),
    ],
)
def test_address_lists(send, smtp, to, recipients):
    send({"to": to, "text": "Hello"})
    (mail,) = smtp.mails
    assert mail.recipients == [address for _, address in recipients]
    assert [(address.display_name, address.addr_spec) for address in mail["To"].addresses] == recipients


def test_headers(send, smtp):
    send({"cc": "c@example.test", "bcc": "hidden@example.test", "reply_to": "r@example.test", "text": "Hello"})
    (mail,) = smtp.mails
    assert (mail.sender, mail["From"]) == ("desk@example.test", "Desk <desk@example.test>")
    assert smtp.delivered == ["a@example.test", "c@example.test", "hidden@example.test"]
    assert (mail["Cc"], mail["Reply-To"]) == ("c@example.test", "r@example.test")
    assert mail["Date"].datetime and mail["Message-ID"].endswith(">")
    assert b"hidden" not in mail.raw


@pytest.mark.parametrize(
    "text", ["Zoë 東京", "Grüße aus 東京 🚢 " * 6 + "Ende", "{{ 6*7 }} O'Brien $(id)", "word " * 300 + "end"]
)
def test_text_is_read_back_unchanged(send, smtp, text):
    value = "{{ params.value }}"
    attach = [{"name": "Größe 東京.txt", "content": value}]
    send({"to": '"Köln, 東京" <a@example.test>', "subject": value, "text": value, "attach": attach}, text)
    (mail,) = smtp.mails
    assert (mail["To"].addresses[0].display_name, mail["Subject"], mail.body()) == ("Köln, 東京", text, text)
    assert mail.files == {"Größe 東京.txt": text.encode()}
    assert max(map(len, mail.raw.split(b"\r\n"))) <= 998
    assert mail.raw.partition(b"\r\n\r\n")[0].isascii()


def test_lines_of_dots(send, smtp):
    text = ".first\n.\n..\nQUIT\nlast"
    send({"text": "{{ params.value }}"}, text)
    assert [mail.body().splitlines() for mail in smtp.mails] == [text.splitlines()]


@pytest.mark.parametrize("line_break", ["\n", "\r\n", "\r"])
def test_line_break_in_a_subject(send, smtp, line_break):
    send({"subject": "{{ params.value }}", "text": "Hello"}, f"Stock{line_break}Bcc: x@example.test")
    (mail,) = smtp.mails
    assert mail.recipients == ["a@example.test"] and mail["Bcc"] is None
    assert mail["Subject"].split() == ["Stock", "Bcc:", "x@example.test"]


def test_line_break_in_an_address(send, smtp):
    send({"to": "{{ params.value }}", "text": "Hello"}, "a@example.test\r\nBcc: x@example.test", code=1)
    assert not smtp.asked


def test_html_is_escaped_and_gets_a_text_part(send, smtp):
    attach = [{"name": "note.html", "content": "<p>{{ params.value }}</p>"}]
    send({"html": "<h1>{{ params.value }}</h1>{{ rows | html_table }}", "attach": attach}, "<b>R&D</b>")
    (mail,) = smtp.mails
    for html in [mail.body("html"), mail.files["note.html"].decode()]:
        assert "&lt;b&gt;R&amp;D&lt;" in html and "<b>" not in html
    for cell in ["R&amp;D &lt;kit&gt;", "1,200", "10.10", "007"]:
        assert f">{cell}<" in mail.body("html")
    assert "<b>R&D</b>" in mail.body() and "R&D <kit>" in mail.body() and "<td" not in mail.body()


@pytest.mark.parametrize("call, shown", [("html_table", 100), ("html_table(limit=3)", 3)])
def test_long_table_is_capped(send, smtp, call, shown):
    send({"html": f"{{{{ rows | {call} }}}}"}, stock="item\n" + "crate\n" * 250)
    (mail,) = smtp.mails
    assert mail.body("html").count(">crate<") == shown
    assert "250" in mail.body() or str(250 - shown) in mail.body()


def test_bodies_from_files(send, project, smtp):
    project.write("body.html", "<p>{{ params.value }}</p>")
    project.write("body.txt", "{{ params.value }}: {{ rows | sum(attribute='price') }}")
    send({"html_file": "body.html", "text_file": "body.txt"}, "R&D")
    (mail,) = smtp.mails
    assert "<p>R&amp;D</p>" in mail.body("html") and mail.body() == "R&D: 10.60"


def test_attachments(send, project, smtp):
    project.write("terms/terms.pdf", bytes(range(256)))
    attach = [{"name": f"{{{{ params.value }}}}.{kind}"} for kind in ["csv", "xlsx", "xml", "html"]]
    send({"text": "Hello", "attach": [*attach, {"path": "terms/terms.pdf"}]}, "May")
    (mail,) = smtp.mails
    files = mail.files
    assert list(files) == ["May.csv", "May.xlsx", "May.xml", "May.html", "terms.pdf"]
    assert files["May.csv"].decode().splitlines() == STOCK.splitlines()
    sheet = openpyxl.load_workbook(io.BytesIO(files["May.xlsx"])).active
    assert list(sheet.values) == [("item", "units", "price"), ("R&D <kit>", 1200, 10.1), ("007", 3, 0.5)]
    assert [row[0].text for row in ElementTree.fromstring(files["May.xml"])] == ["R&D <kit>", "007"]
    assert b"R&amp;D &lt;kit&gt;" in files["May.html"]
    assert files["terms.pdf"] == bytes(range(256))
    types = [part.get_content_type() for part in mail.message.iter_attachments()]
    assert (types[0], types[-1]) == ("text/csv", "application/pdf")


@pytest.mark.parametrize(
    "attachment, named", [({"path": "gone.pdf"}, "gone.pdf"), ({"name": "a.txt", "column": "gone"}, "gone")]
)
def test_missing_attachment(send, smtp, attachment, named):
    assert named in send({"each": "row", "text": "Hello", "attach": [attachment]}, code=1).stderr
    assert not smtp.asked


def test_attachment_outside_the_project(send, project, smtp):
    project.write("../outside.txt", "not for mail")
    assert send({"text": "Hello", "attach": [{"path": "../outside.txt"}]}, code=None).returncode in (1, 2)
    assert not smtp.asked


def test_bare_string_is_no_attachment(send):
    assert "path" in send({"text": "Hello", "attach": ["stock.csv"]}, code=2).stderr


def test_oversized_mail(send, project, smtp):
    project.write("large.bin", bytes(50_000))
    done = send({"text": "Hello", "attach": [{"path": "large.bin"}]}, code=1, max_bytes=20_000)
    assert "max_bytes" in done.stderr and not smtp.asked


def test_redirect_to(send, smtp):
    send({"cc": "c@example.test", "bcc": "d@example.test", "text": "Hello"}, redirect_to="trial@example.test")
    assert list(smtp.asked) == smtp.delivered == ["trial@example.test"]
    assert b"a@example.test" in smtp.mails[0].raw


def test_a_group_gets_the_whole_table_only_when_asked(project, smtp):
    project.write("stock.csv", STOCK)
    yaml = """
        workflows:
          send:
            steps:
              - { id: stock, read: stock.csv }
              - for_each:
                  by: item
                  steps:
                    - email:
                        to: a@example.test
                        subject: "{{ item.item }}"
                        text: Hello
                        attach: [{ name: own.csv }, { name: all.csv, from: stock, all_rows: ALL }]
        """
    refused = define(project, smtp, yaml.replace("ALL", "false")).eddy("run", "send", code=None)
    assert refused.returncode and "all_rows" in refused.stderr and not smtp.asked
    define(project, smtp, yaml.replace("ALL", "true")).eddy("run", "send")
    assert sorted(smtp.subjects) == ["007", "R&D <kit>"]
    for mail in smtp.mails:
        assert [line.split(",")[0] for line in mail.files["own.csv"].decode().splitlines()] == ["item", mail["Subject"]]
        assert mail.files["all.csv"].decode().splitlines() == STOCK.splitlines()
