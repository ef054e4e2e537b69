"""Format 1 named no signals: they were those of release 0.2.0. Nothing here may follow today's defaults."""

import hashlib
import json
from typing import Any

_CAMERA = {"name": "camera", "lesson_strictness": 1, "flat": 4.0, "rows": 256, "limits": [0.8, 1.1]}
_STRONGEST = {"lesson_strictness": 1, "quiet_share": 0.75, "quiet_below": 0, "softness": 0.03, "margin": 1.1}
_SCENE = {"moving_only": False, "least_moving": 0}
_MOTION = {
    "lesson_strictness": 3,
    "tracker": {"frames": 5, "changed": 6, "most_points": 1500, "levels": 4, "lost": 20, "steady": 0.35}
    | {"least_fps": 1.9},
    "slow": 0.05,
    "place": 0.5,
    "place_down": 0.5,
    "lasting_clips": 4,
    "allowance": 0.1,
}


def as_format_2(header: dict[str, Any]) -> dict[str, Any]:
    """The tensors have the same names in both."""
    settings, calibration = header["settings"], header["calibration"]
    signals, scoring = _dense(settings) if settings["extractor"] == "dense" else _objects(settings)
    *usual, usual_view = calibration["usual_distances"]
    scales = {
        signal["name"]: {"centre": centre, "gain": gain, "usual": distance}
        for signal, centre, gain, distance in zip(
            signals, calibration["centres"], calibration["gains"], usual, strict=True
        )
    }
    centre = min(usual_view, 0.75 * calibration["view_limit"])
    scales["camera"] = {"centre": centre, "gain": 1 / (calibration["view_limit"] - centre), "usual": usual_view}
    return header | {
        # Lessons left the calibration alone, so it tells one fit from another.
        "id": hashlib.sha256(json.dumps(calibration).encode()).hexdigest()[:16],
        "settings": settings | {"glance_s": 0} if settings["extractor"] == "dense" else settings,
        "signals": [*signals, _CAMERA],
        "scoring": scoring,
        "calibration": {name: calibration[name] for name in ("held_out_s", "alarms", "least_normal")}
        | {"scales": scales},
        "next_source": max(source["id"] for source in header["sources"]) + 1,
    }


def _dense(settings: dict[str, Any]) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    signals = [
        {"name": "appearance", "weight": settings["appearance_weight"], "floor": 0.1, "least": 0.19},
        {"name": "motion", "weight": settings["motion_weight"], "floor": 0.5, "least": 0.27} | _MOTION,
        {"name": "scene", "weight": settings["scene_weight"], "floor": 0.1, "least": 0.5} | _SCENE,
    ]
    smoothing = {"sigma": settings["sigma_s"], "ahead": 0.7 - settings["clip_s"], "unit": "seconds"}
    return [_STRONGEST | signal for signal in signals], {"smoothing": smoothing, "power": 2}


def _objects(settings: dict[str, Any]) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    spatial, local, sigma = settings["spatial_weight"], settings["local_weight"], settings["sigma_frames"]
    signals = [
        {"name": "spatial", "stream": "local", "stream_weight": local, "weight": spatial},
        {"name": "temporal", "stream": "local", "stream_weight": local, "weight": 1 - spatial},
        {"name": "highlevel", "stream": "global", "stream_weight": 1 - local, "weight": 1},
    ]
    common = {"lesson_strictness": 1, "power": settings["power"], "margin": 1.1, "least": 3.0}
    smoothing = {"sigma": sigma, "ahead": 4 * sigma, "unit": "frames"}
    return [common | signal for signal in signals], {"smoothing": smoothing, "power": 1}
