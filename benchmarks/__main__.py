"""Runs benchmarks, all or those named, and writes their sections of docs/benchmarks.md.

A section is a module's docstring, which is its method, and then what the module prints.
"""

import argparse
import ast
import re
import subprocess
import sys
from pathlib import Path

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


def title(name: str) -> str:
    return name.replace("_", " ").capitalize().replace("Http", "HTTP")


def write(name: str, results: str) -> None:
    method = ast.get_docstring(ast.parse((FOLDER / f"{name}.py").read_text("utf-8")))
    head, *parts = re.split(r"^## (.*)\n", PAGE.read_text("utf-8"), flags=re.MULTILINE)
    sections = dict(zip(parts[::2], parts[1::2], strict=True))
    sections[title(name)] = f"{method}\n\n{results}"
    body = (f"## {t}\n\n{sections[t].strip()}\n" for t in map(title, NAMES) if t in sections)
    PAGE.write_text(head + "\n".join(body), "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(NAMES))
    names, failed = parser.parse_args().names or NAMES, []
    if unknown := set(names) - set(NAMES):
        parser.error(f"there is no benchmark {min(unknown)}; choose from {', '.join(NAMES)}")
    for name in names:
        print(f"{title(name)} ...", file=sys.stderr)
        command = sys.executable, "-m", f"benchmarks.{name}"
        done = subprocess.run(command, stdout=subprocess.PIPE, encoding="utf-8", cwd=FOLDER.parent)
        if done.returncode:
            failed.append(name)
        else:
            write(name, done.stdout)
    if failed:
        sys.exit(f"These failed, and keep their earlier figures: {', '.join(failed)}")


if __name__ == "__main__":
    main()
