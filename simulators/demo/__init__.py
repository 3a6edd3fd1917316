"""A small SUMO recording that ships with the package, so that the demo needs no simulator.

`python -m modewatch.simulators.demo` makes it again.
"""

from pathlib import Path

FEED = Path(__file__).with_name("queues.csv.gz")
NETWORK = Path(__file__).with_name("city.net.xml.gz")
TRUTH = Path(__file__).with_name("truth.csv")
"""The demand scenario in force at each time."""
