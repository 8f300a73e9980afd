import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def test_data():
    return Path(__file__).parents[1] / "test_data"


def pytest_addoption(parser):
    parser.addoption("--bounds-checks", action="store_true", help="compile every kernel with numba's bounds checks")


def pytest_configure(config):
    config.addinivalue_line("markers", "bounds: runs only with --bounds-checks")
    config.addinivalue_line("markers", "long: too long for CI to run at the lowest versions as well")
    if config.getoption("--bounds-checks"):
        os.environ["NUMBA_BOUNDSCHECK"] = "1"  # before numba is imported, and for the commands that tests start


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--bounds-checks"):
        items[:] = [item for item in items if not item.get_closest_marker("bounds")]
    # The longest tests come first, or with -n one worker would be left to finish them alone.
    items.sort(key=lambda item: not item.nodeid.startswith(("tests/workflow/test_runs", "tests/test_docs")))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_skips_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_skips_in_ci((yield))


def _fail_skips_in_ci(report):
    """A test skips when a tool is missing. CI must have every tool, so there any skip is a failure."""
    if os.environ.get("CI") == "true" and report.skipped and not hasattr(report, "wasxfail"):
        _, _, reason = report.longrepr
        report.outcome, report.longrepr = "failed", f"No test may be skipped in CI. {reason}"
    return report
