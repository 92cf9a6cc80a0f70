"""The release archive, and the commands of the compose file, run here without containers."""

import hashlib
import os
import shutil
import subprocess
import tarfile
from pathlib import Path

from shipped import ROOT, copy, read_yaml

DEPLOY = ROOT / "docs/deploy"


def test_the_archive_does_the_main_job_with_nothing_else_installed(project, binary, tmp_path):
    command = [DEPLOY / "make-archive", "--binary", binary, "--out", tmp_path]
    fast = os.environ | {"GZIP": "-1"}
    archive = Path(subprocess.run(command, env=fast, check=True, capture_output=True, text=True).stdout.strip())
    with archive.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    assert Path(f"{archive}.sha256").read_text().split() == [digest, archive.name]
    with tarfile.open(archive) as tar:
        tar.extraction_filter = getattr(tarfile, "data_filter", None)
        tar.extractall(tmp_path)
    installed = tmp_path / archive.name.removesuffix(".tar.gz")
    assert all((installed / name).is_file() for name in ["LICENSE", "completions/_eddy", "docs/tutorial.md"])

    project.binary, project.environment = installed / "eddy", {"PATH": str(installed)}
    for arguments in (["init"], ["run", "split_sales"], ["test"]):
        project.eddy(*arguments)
    assert (project.folder / "out/sales_north.csv").exists()
    shutil.rmtree(installed)
    archive.unlink()


def test_the_compose_file_has_workers_take_the_runs(project, broker, serve):
    services = read_yaml((DEPLOY / "compose.yaml").read_text())["services"]
    assert services["server"]["environment"]["EDDY_NATS"] == services["worker"]["environment"]["EDDY_NATS"]
    token = copy("event-chain", project).eddy("tokens", "create", "workers", "--role", "worker").stdout.strip()
    project.environment["EDDY_NATS"] = broker.url
    serving, *options = services["server"]["command"]
    server = serve(project, *options)

    command = [word.replace("server:7370", f"127.0.0.1:{server.port}") for word in services["worker"]["command"]]
    assert serving == "serve" and f"http://127.0.0.1:{server.port}" in command
    with subprocess.Popen([project.binary, *command], env=project.environment | {"EDDY_TOKEN": token}) as worker:
        try:
            assert server.post("workflows/import_deliveries/runs?wait=true", {}).expect(200)["runs"]["succeeded"] == 3
        finally:
            worker.terminate()
    assert worker.returncode == 0
