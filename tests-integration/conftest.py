import os

import pytest

from rig import HOSTS, Box
from rig.channels import SERVICES, configure
from rig.programs import fetch_all

LOG_TAIL_CHARS = 6000


def pytest_sessionstart():
    fetch_all()


@pytest.fixture(params=HOSTS, ids="v{}".format)
def major(request):
    return request.param


@pytest.fixture
def box(major):
    with Box(major) as box:
        yield box


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """Show a failed test's logs, which are deleted with its box."""
    report = yield
    if report.failed and report.when == "call" and (box := item.funcargs.get("box")):
        report.sections.append(("OpenCode's output", box.log()[-LOG_TAIL_CHARS:]))
        report.sections.append(("plugins.log", box.plugin_log()[-LOG_TAIL_CHARS:]))
    return report


@pytest.fixture
def own_home(tmp_path, monkeypatch):
    """For a test that runs a plugin in this process."""
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in [name for name in os.environ if name.startswith(("XDG_", "OPENCODE_"))]:
        monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(params=SERVICES)
def chat(request, own_home):
    with request.param() as service:
        configure(service)
        yield service
    assert service.faults == []
