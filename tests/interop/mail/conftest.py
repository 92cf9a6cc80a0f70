"""Background commands that end with their test."""

import subprocess

import pytest


@pytest.fixture
def background(project):
    processes = []

    def start(*arguments):
        processes.append(subprocess.Popen([project.binary, "-C", project.folder, *arguments], env=project.environment))
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.wait()
