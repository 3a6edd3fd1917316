"""Fixtures for tests that need a program, or data, from outside the test's own process."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from tests import forked

os.environ.setdefault("OMP_NUM_THREADS", "1")  # as the command does: idle threads spin

COMMAND = Path(sys.executable).with_name("modewatch")

# These start first, so that the rest run while they wait for real time to pass.
LONGEST = (
    "test_waits.py",
    "test_faults.py",
    "test_site_changes.py",
    "test_soak.py",
    "test_starting.py",
    "test_system.py",
)

# Left to itself, Chromium calls its maker's servers on every start.
OFFLINE_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
]


def pytest_collection_modifyitems(items):
    places = {name: place for place, name in enumerate(LONGEST)}
    items.sort(key=lambda item: places.get(item.path.name, len(places)))


@pytest.fixture(scope="session")
def missing():
    """Skip the test for want of something; in CI, where all is installed, fail instead."""

    def skip_or_fail(reason):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)

    return skip_or_fail


@pytest.fixture(scope="session")
def program(missing):
    """The path of a program on PATH."""
    return lambda name: shutil.which(name) or missing(f"{name} is not on PATH")


@pytest.fixture(scope="session")
def sumo(missing):
    try:
        import sumo  # noqa: F401
    except ImportError:
        missing("the sumo extra is not installed")


@pytest.fixture(scope="module")
def browser(program):
    from playwright.sync_api import sync_playwright

    chromium = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE_FLAGS)


@pytest.fixture
def page(browser):
    with browser.new_context(viewport={"width": 1440, "height": 900}) as context:
        yield context.new_page()


@pytest.fixture(scope="session")
def shared():
    """A path in the folder of real data beside the checkout, which is not ours to ship."""

    def find(relative):
        path = Path(__file__).parents[2] / "shared" / "data" / relative
        return path if path.exists() else pytest.skip(f"{relative} is not in ../shared/data")

    return find


@pytest.fixture(scope="session")
def modewatch():
    """Run the command, check its exit status, and return the finished process."""

    def run(*args, status=0, **options):
        done = forked.run(args, **options)
        assert done.returncode == status, done.stderr
        return done

    run.path = COMMAND
    return run
