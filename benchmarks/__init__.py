"""The figures in docs/benchmarks.md. Run `python -m benchmarks FOOTAGE [NAME...]`."""

import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
