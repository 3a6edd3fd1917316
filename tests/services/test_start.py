"""What is loaded before any work begins."""

import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("module", "heavy"),
    [
        ("services.cli", {"numpy", "polars", "pydantic"}),
        ("streaming.readers.feeds", {"numba", "scipy"}),
        ("streaming.edits", {"numba", "scipy", "polars", "modewatch.streaming.engine.step"}),
        ("services.views.tables", {"numba", "polars", "modewatch.streaming.engine.step"}),
        ("services.views.controls", {"numba", "scipy", "polars", "river"}),
    ],
)
def test_a_command_starts_without_the_libraries_that_it_may_not_need(module, heavy):
    code = f"import sys, modewatch.{module}; print(*sys.modules)"
    assert heavy.isdisjoint(
        subprocess.check_output([sys.executable, "-c", code], text=True).split()
    )
