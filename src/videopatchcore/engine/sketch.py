"""Results as a notebook shows them: each video's curve with its events, in SVG."""

from collections.abc import Sequence
from html import escape
from typing import Any

import numpy as np

from .event import Event
from .scores import Scores

WIDTH, HEIGHT = 720, 90
MOST_VIDEOS = 12
ALARM = "#d6321f"


def sketch(title: str, videos: Sequence[Scores], events: Sequence[Event]) -> str:
    top = max(1.5, *(1.05 * scores.score.max() for scores in videos))
    places = {scores.video: place for place, scores in enumerate(videos)}
    highest = sorted(videos, key=lambda scores: -scores.score.max())[:MOST_VIDEOS]
    panels = []
    for scores in sorted(highest, key=lambda scores: places[scores.video]):
        own = [e for e in events if places[e.video] <= places[scores.video] <= places[e.end_video or e.video]]
        panels.append(_panel(scores, own, top))
    note = f". The {MOST_VIDEOS} videos with the highest scores:" if len(videos) > MOST_VIDEOS else ""
    return f"<div><b>{escape(title)}</b>{note}{''.join(panels)}</div>"


def _panel(scores: Scores, events: Sequence[Event], top: float) -> str:
    first_s, last_s = scores.time_s[0], scores.time_s[-1]

    def x(time_s: Any) -> Any:
        return np.interp(time_s, [first_s, last_s + 1e-6], [0, WIDTH])

    # The highest of each pixel's frames, so that no peak is lost.
    columns, firsts = np.unique(x(scores.time_s).round(), return_index=True)
    heights = HEIGHT * (1 - np.maximum.reduceat(scores.score, firsts) / top)
    points = " ".join(f"{column:.0f},{height:.1f}" for column, height in zip(columns, heights, strict=True))
    bands = []
    for event in events:
        left = x(event.start_s) if event.video == scores.video else 0
        right = x(event.end_s) if (event.end_video or event.video) == scores.video else WIDTH
        bands.append(
            f'<rect x="{left:.1f}" width="{max(2.0, float(right - left)):.1f}" height="{HEIGHT}" fill="{ALARM}" '
            f'opacity="0.2"><title>{escape(repr(event))}</title></rect>'
        )
    caption = (
        f"{scores.video}, {first_s:.1f} to {last_s:.1f} s: {', '.join(e.cause for e in events[:8]) or 'no event'}"
    )
    return f"""<div>{escape(caption)}</div>
<svg viewBox="0 0 {WIDTH} {HEIGHT}" style="width: 100%; max-width: {WIDTH}px">{"".join(bands)}
<path d="M0 {HEIGHT * (1 - 1 / top):.1f}H{WIDTH}" stroke="{ALARM}" stroke-dasharray="5 4"/>
<polyline points="{points}" fill="none" stroke="currentColor" stroke-width="1.5"/></svg>"""
