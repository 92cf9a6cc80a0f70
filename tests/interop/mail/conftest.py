"""Mail servers and background commands that end with their test."""

import subprocess

import pytest

pytest.register_assert_rewrite("mail_servers")

from mail_servers import Smtp


@pytest.fixture
def new_smtp():
    servers = []

    def make(**settings):
        servers.append(Smtp(**settings))
        return servers[-1]

    yield make
    for server in servers:
        server.stop()


@pytest.fixture
def smtp(new_smtp):
    return new_smtp().start()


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
