import pytest

from tests.streaming.sources.driving import Http, Kafka


@pytest.fixture
def opening(tmp_path):
    """Opens a source of the given kind on a new folder, until the test ends."""
    opened = []

    def open_(kind, **options):
        opened.append(kind(tmp_path / "state", **options))
        return opened[-1]

    yield open_
    for driven in opened:
        driven.close()


@pytest.fixture(params=[Http, Kafka])
def source(request, opening):
    return lambda **options: opening(request.param, **options)
