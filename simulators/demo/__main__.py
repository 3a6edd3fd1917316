"""Make the demo recording again. Needs the `sumo` extra."""

import datetime as dt
import gzip
import shutil
import tempfile
from pathlib import Path

from ..recording import record
from . import FEED, NETWORK, TRUTH


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        run = Path(folder)
        summary = record(
            run, network_seed=20, seed=1, schedule="paper", date=dt.date(2026, 3, 2), size=5
        )
        for target in (FEED, NETWORK):
            # Without a time stamp, an equal recording gives equal bytes.
            target.write_bytes(gzip.compress((run / target.stem).read_bytes(), mtime=0))
        shutil.copyfile(run / TRUTH.name, TRUTH)
    print(summary)


if __name__ == "__main__":
    main()
