"""The scores of `modewatch evaluate`, for a timeline that is already exported."""

import csv
import io
from datetime import datetime
from pathlib import Path

from modewatch.models.modes.transitions import Stay
from modewatch.models.scoring import SAMPLES_PER_MIN, Array, Scores, score_labels
from modewatch.services import evaluation

__all__ = ["SAMPLES_PER_MIN", "Array", "Scores", "score_labels", "score_timeline"]


def score_timeline(timeline_csv_text: str, truth_path: Path) -> Scores:
    """Raises ValueError if the network has no mode at any scored time."""
    stays = [
        Stay(_second(row["start"]), _second(row["end"]) if row["end"] else None, row["mode"])
        for row in csv.DictReader(io.StringIO(timeline_csv_text))
        if row["level"] == "network"
    ]
    if scores := evaluation.score_timeline(stays, evaluation.read_truth(truth_path, "UTC")):
        return scores
    raise ValueError(f"the timeline holds no network mode during the run of {truth_path}")


def _second(time: str) -> int:
    return int(datetime.fromisoformat(time).timestamp())
