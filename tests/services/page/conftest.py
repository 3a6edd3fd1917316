from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

expect.set_options(timeout=60_000)  # it only keeps a failure from hanging


@pytest.fixture
def watched(page):
    """Opens an address. The page must then log no error, and ask nothing of any other server."""

    @contextmanager
    def watch(url, *, excused=()):
        errors, requests = [], []
        page.on("pageerror", lambda error: errors.append(error.stack))
        page.on("console", lambda message: errors.append(message.text))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(url)
        yield page
        page.unroute_all(behavior="ignoreErrors")  # or one that is under way fails the next test
        page.goto("about:blank")
        assert [e for e in errors if not any(words in e for words in excused)] == []
        assert all(request.startswith(url) for request in requests)

    return watch


@pytest.fixture
def wall(town, watched):
    with town.served() as url, watched(url) as page:
        expect(page.locator("#map")).to_have_attribute("data-drawn", "2026-03-04T07:00:00+05:30")
        yield page
