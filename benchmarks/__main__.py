"""Runs benchmarks, all or those named, and writes their sections of docs/benchmarks.md.

A section is a module's docstring, which is its method, and then what the module prints.
"""

import argparse
import ast
import os
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Lock

FOLDER = Path(__file__).parent
PAGE = FOLDER.parent / "docs" / "benchmarks.md"
NAMES = (
    *("accuracy", "real_streets", "sensors", "confidence", "ablation", "real_feeds"),
    *("zone_modes", "detector_health", "senders_behind", "site_changes"),
    *("incidents", "controller_logs", "anomalies", "unusual", "forecast"),
    *("timetables", "before_and_after", "long_history"),
    "plan_trials",
    *("speed", "steps", "large_refit", "soak", "page", "reading", "http_load", "kafka_load"),
    *("partition_speed", "partition_growth", "partition_quality", "partition_stability"),
    *("resilience", "resilience_scale"),
)
# These go by the wall clock, so each has the machine to itself. The others run side by side.
ALONE = {"controller_logs", "speed", "steps", "page", "reading", "resilience_scale"}
ALONE |= {"http_load", "kafka_load"}
WRITING = Lock()


def title(name: str) -> str:
    return name.replace("_", " ").capitalize().replace("Http", "HTTP")


def write(name: str, results: str) -> None:
    method = ast.get_docstring(ast.parse((FOLDER / f"{name}.py").read_text("utf-8")))
    head, *parts = re.split(r"^## (.*)\n", PAGE.read_text("utf-8"), flags=re.MULTILINE)
    sections = dict(zip(parts[::2], parts[1::2], strict=True))
    sections[title(name)] = f"{method}\n\n{results}"
    body = (f"## {t}\n\n{sections[t].strip()}\n" for t in map(title, NAMES) if t in sections)
    PAGE.write_text(head + "\n".join(body), "utf-8")


def run(name: str) -> bool:
    """Whether it passed."""
    began, command = time.monotonic(), (sys.executable, "-m", f"benchmarks.{name}")
    done = subprocess.run(command, stdout=subprocess.PIPE, encoding="utf-8", cwd=FOLDER.parent)
    with WRITING:
        if not done.returncode:
            write(name, done.stdout)
        print(f"{title(name)} took {(time.monotonic() - began) / 60:.1f} min", file=sys.stderr)
    return not done.returncode


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(NAMES))
    names = parser.parse_args().names or NAMES
    if unknown := set(names) - set(NAMES):
        parser.error(f"there is no benchmark {min(unknown)}; choose from {', '.join(NAMES)}")
    passed = {name: run(name) for name in names if name in ALONE}
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        others = [name for name in names if name not in ALONE]
        passed |= zip(others, threads.map(run, others), strict=True)
    if failed := [name for name in names if not passed[name]]:
        sys.exit(f"These failed, and keep their earlier figures: {', '.join(failed)}")


if __name__ == "__main__":
    main()
