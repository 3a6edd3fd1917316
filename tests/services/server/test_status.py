from datetime import UTC, datetime

import numpy as np

from modewatch.streaming.edits import MuteDetector, make_edit
from modewatch.streaming.ticks import Ticks
from tests.services.town import TODAY, at


def test_a_muted_detector_does_not_lower_the_coverage(town):
    values = TODAY.values.copy()
    values[:, :4] = np.nan
    town.run_until(at(7, 30), Ticks(TODAY.numbers, TODAY.approaches, values))
    assert town.status_builder.status().network.coverage == round(20 / 24, 3)
    until = datetime.fromtimestamp(at(12), UTC)
    make_edit(town.folder, MuteDetector(intersection="J0", until=until), by="a test")
    town.show()
    assert (town.status_builder.status().network.coverage, town.status_builder.status().faults) == (
        1,
        [],
    )
