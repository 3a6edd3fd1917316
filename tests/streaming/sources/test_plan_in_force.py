from modewatch.services.server.status import StatusBuilder
from tests.streaming.sources.driving import town


def test_the_status_shows_the_plan_that_live_readings_name(source):
    live = source()
    for second in range(0, 200, 10):
        live.now = second + 1
        live.send([one | {"plan": 7 if second < 100 else "AM"} for one in town([second])])
    live.restart()
    plans = StatusBuilder(live.pipeline).status().plans["network"]
    assert (plans.running, plans.running_share, plans.advised) == ("AM", 1, None)
