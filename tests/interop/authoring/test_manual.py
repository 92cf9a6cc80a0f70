"""The manual's samples are right, its sessions give what they show, and its links lead somewhere.

A block is a file if the line before it ends in `NAME`:, or is Python or SQL that starts with its name as a comment.
Any other YAML block is a project, a workflow's keys or a list of steps. Marked `yaml continued`, it goes at the end of
the project before it.
"""

import re
import subprocess
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest
from shipped import ROOT, problems, read_yaml

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(r"(?:`([\w./-]+\.\w+)`:\n\n)?^( *)```(\w*)( continued)?\n(.*?)^\2```$", re.MULTILINE | re.DOTALL)


@dataclass
class Block:
    line: int
    file: str | None
    language: str
    continues: bool
    text: str


def blocks(page):
    text = page.read_text()
    for found in BLOCK.finditer(text):
        body = textwrap.dedent(found[5])
        comment = re.match(r"(?:#|--) ([\w./-]+\.(?:py|sql))\n", body)
        file = found[1] or (comment and comment[1])
        yield Block(text.count("\n", 0, found.start(3)) + 1, file, found[3], bool(found[4]), body)


def as_project(text):
    written = read_yaml(text)
    if isinstance(written, list):
        return as_project("steps:\n" + textwrap.indent(text, "  "))
    return "workflows:\n  sample:\n" + textwrap.indent(text, "    ") if "steps" in written else text


def add(project, block):
    if block.continues:
        project.write("eddy.yaml", f"{(project.folder / 'eddy.yaml').read_text()}\n{block.text}")
    else:
        project.write(block.file or "eddy.yaml", block.text if block.file else as_project(block.text))


def has_session(page):
    return any(block.language == "console" for block in blocks(page))


@pytest.mark.parametrize(
    ("page", "sample"),
    [
        pytest.param(page, block, id=f"{page.name}:{block.line}")
        for page in PAGES
        for block in blocks(page)
        if block.language == "yaml" and not has_session(page)
    ],
)
def test_sample(project, page, sample):
    for block in blocks(page):
        if block.file:
            add(project, block)
    for block in blocks(page):
        if block.language == "yaml" and block.line <= sample.line:
            add(project, block)
    assert [problem for problem in problems(project, code=None) if problem["severity"] == "error"] == []


def steady(output):
    """Without what changes from run to run: times, the widths that they set, and ids."""
    output = re.sub(r"\b[\d.]+ m?s\b|\b[0-9a-f-]{36}\b|\S*dry-run/[\w.-]+", "_", output)
    return [line.split() for line in output.strip().splitlines()]


@pytest.mark.parametrize("page", list(filter(has_session, PAGES)), ids=lambda page: page.name)
def test_session(project, binary, tmp_path, page):
    """Follows the page from top to bottom. Each edit of the project must be followed by a command that reads it."""
    (tmp_path / "eddy").symlink_to(Path(binary).resolve())
    environment = project.environment | {"PATH": f"{tmp_path}:{project.environment['PATH']}"}
    unread = set()
    for block in blocks(page):
        if block.file or block.language == "yaml":
            assert block.file not in unread, f"line {block.line} replaces a file that no command has read"
            add(project, block)
            unread.add(block.file)
        elif block.language == "console":
            unread.clear()
            for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block.text, re.MULTILINE):
                shell = ["bash", "-c", f"exec 2>&1; {command}"]
                done = subprocess.run(
                    shell, cwd=project.folder, env=environment, check=False, capture_output=True, text=True
                )
                assert steady(done.stdout) == steady(shown), f"{page.name}:{block.line}\n$ {command}\n{done.stdout}"
    assert not unread


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    def leads_somewhere(path, anchor):
        target = page.parent / path if path else page
        return target.exists() and (not anchor or anchor in anchors(target))

    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text()))
    assert [link for link in links if not leads_somewhere(*link)] == []
