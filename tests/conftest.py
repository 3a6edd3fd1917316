"""Fixtures for tests that need a program from outside Python."""

import os
import shutil

import pytest

# Left to itself, Chromium calls its maker's servers on every start.
OFFLINE_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
]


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
