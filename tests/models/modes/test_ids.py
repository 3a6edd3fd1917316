import numpy as np

from modewatch.models.modes.ids import Numbers, twins
from modewatch.models.timeline import Stay


def test_no_number_is_given_twice_and_a_skipped_one_stays_free():
    numbers = Numbers()
    assert [numbers.take(n) for n in (3, 3, 1, 1)] == [True, False, True, False]
    assert (numbers.next(), numbers.take(4), numbers.take(2)) == (4, False, True)


def test_a_zones_mode_is_the_twin_of_the_networks_that_holds_most_of_its_time():
    stays = [Stay(0, 40, "M5"), Stay(40, 70, "M2"), Stay(70, 100, "unknown")]
    labels = np.array([1, 1, 1, 0, 0, 0, 2, 2, 2, 2])
    assert twins(labels, 10 * np.arange(10), stays) == [(1, 5), (0, 2)]
