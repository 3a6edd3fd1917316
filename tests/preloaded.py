"""What `forked.py` loads once for all commands. Nothing here may start a thread."""

import gc
import importlib

from modewatch.models.compiled import load_kernels

MODULES = (
    "services.server.service",
    "services.server.api",
    "streaming.readers.feeds",
    "streaming.refit.job",
    "streaming.runner.learning",
    "streaming.sources.kafka.consumer",
)

for name in MODULES:
    importlib.import_module(f"modewatch.{name}")
load_kernels()
gc.freeze()
