import shutil

import pytest

from tests.services.town import at, found, opened


@pytest.fixture(scope="session")
def learned_town(tmp_path_factory):
    return found(tmp_path_factory.mktemp("town") / "state")


@pytest.fixture
def town_folder(learned_town, tmp_path):
    return shutil.copytree(learned_town, tmp_path / "town")


@pytest.fixture
def town(town_folder):
    """At seven on Wednesday, an hour into the morning peak."""
    with opened(town_folder) as town:
        town.run_until(at(7))
        yield town
