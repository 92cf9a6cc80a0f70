"""Every example and starter is clean, and passes its own tests."""

import pytest
from shipped import SHIPPED, contents, copy, lead_to, problems


@pytest.mark.parametrize("name", SHIPPED)
def test_check_finds_nothing(project, name):
    assert problems(copy(name, project), code=0) == []


@pytest.mark.parametrize("name", SHIPPED)
def test_own_tests_pass_and_leave_no_trace(project, smtp, name):
    lead_to(smtp, project)
    before = contents(copy(name, project).folder)
    report = project.json("test")
    assert report["passed"] > 0 and report["failed"] == 0
    assert contents(project.folder) == before and smtp.connections == []
