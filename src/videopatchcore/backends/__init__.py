"""Where numeric work runs: workers, networks, search and clusters. PyTorch is imported only where it is needed."""

import os

# Both libraries read these when they are first imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
