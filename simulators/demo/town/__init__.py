"""Three simulated weekdays in a made-up town: what `modewatch demo` shows.

`python -m modewatch.simulators.demo.town` makes them again.
"""

from datetime import UTC, datetime
from pathlib import Path

NETWORK = Path(__file__).with_name("town.net.xml.gz")
PAST = Path(__file__).with_name("past.parquet")
"""Monday and Tuesday."""
TODAY = Path(__file__).with_name("today.parquet")
"""Wednesday, with one breakdown and one detector that is made to stick."""
OPENING = datetime(2026, 3, 4, 7, 35, tzinfo=UTC)
"""In the morning peak, five minutes before the breakdown."""
