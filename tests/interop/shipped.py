"""The projects that come with Eddy, and ways to look at any project."""

import json
import shutil
from pathlib import Path

from ruamel.yaml import YAML

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = {path.parent.name: path.parent for path in sorted(ROOT.glob("examples/*/eddy.yaml"))}
STARTERS = {path.parent.name: path.parent for path in sorted(ROOT.glob("server/cli/starters/*/eddy.yaml"))}
SHIPPED = EXAMPLES | STARTERS


def copy(name, project):
    leftovers = shutil.ignore_patterns(".eddy", "out", "inbox", "__pycache__")
    shutil.copytree(SHIPPED[name], project.folder, ignore=leftovers, dirs_exist_ok=True)
    return project


def contents(folder):
    """Every file's bytes, by its path in the folder."""
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def problems(project, code):
    """What `eddy check` reports. `text` is all that the user reads of one."""
    found = project.json("check", code=code)["problems"]
    return [problem | {"text": f"{problem['message']}; {problem['help'] or ''}"} for problem in found]


def line_of(project, text, file="eddy.yaml"):
    before, found, _ = (project.folder / file).read_text().partition(text)
    assert found, text
    return before.count("\n") + 1


def read_yaml(text):
    """As an editor does: YAML 1.2, in which `on` is text, and with dates as text."""
    return json.loads(json.dumps(YAML(typ="safe", pure=True).load(text), default=str))


def lead_to(server, project):
    """Makes every address that an example knows lead to `server`."""
    url = f"http://127.0.0.1:{server.port}/"
    project.environment |= {"SMTP_PORT": str(server.port), "CHAT_WEBHOOK": url, "HELPDESK_URL": url}
