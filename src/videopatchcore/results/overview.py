"""What the page says of a run as a whole: its footage, its timelines, and what was not seen."""

import math
import time
from typing import Any

from ..engine.scan import Scan
from ..video.segment import timestamp
from .summary import Summary
from .wording import not_judged, stretch

MOST_POINTS = 300_000
MOST_PROBLEMS = 2000


def overview_of(summary: Summary, scan: Scan) -> dict[str, Any]:
    entries = {entry.video.name: entry for timeline in scan.timelines for entry in timeline.entries}
    stride = math.ceil(sum(map(len, summary.curves.values())) / MOST_POINTS)
    # One scale for all videos, so that their heights can be compared.
    top = max([1.5 * scan.threshold, *(1.05 * curves.peak for curves in summary.curves.values())])
    videos = {
        name: {"name": name, "start": entries[name].segment.clock(0), "unseen": [], **curves.packed(stride, top)}
        for name, curves in summary.curves.items()
    }
    for gap in summary.unseen:
        if gap.video in videos:
            videos[gap.video]["unseen"].append([gap.start_s, gap.end_s])
    gaps = [f"{g.video}, {stretch(g.start_s, g.end_s, g.start, g.end)}: {g.reason}" for g in summary.unseen]
    return {
        "scored_at": timestamp(time.time()),
        "threshold": scan.threshold,
        "top": top,
        "signals": scan.scorer.state.names,
        "frames": summary.frames,
        "videos": list(videos.values()),
        "failed": len(summary.failed),
        "unseen": len(gaps),
        "problems": [*(failure.reason for failure in summary.failed), *gaps][:MOST_PROBLEMS],
        "not_judged": not_judged(summary.speed_not_judged) if summary.speed_not_judged else None,
    }
