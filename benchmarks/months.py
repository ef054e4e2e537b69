"""What decides whether it can be left on a camera: things that stay, dusk, and a whole day."""

import csv
import itertools
import json
import time
from pathlib import Path

import cv2
import numpy as np

import videopatchcore as vpc
from tests.conftest import decode, encode
from tests.peers import RtspServer, Watching
from tests.staging import is_same

from .measuring import vpc as command

# Seconds, and when a cyclist comes.
CHANGES = {"parked": (155, (20, 147)), "dusk": (130, (123,))}
CROSSING_S = 3


def staying(footage, scratch):
    yield "Scene", "Change", "From the file", "Over RTSP"
    for scene in ("ped2", "avenue-part", "campus-clouds"):
        model = vpc.fit(footage / scene / "train", output=scratch / "m.vpc")
        videos = {change: changed(footage, scene, round(model.fps), change, scratch) for change in CHANGES}
        with RtspServer(scratch) as server:
            for change, video in videos.items():
                server.publish(video, change, loops=0)
            with Watching(model.path, *map(server.url, CHANGES)) as watch:
                time.sleep(max(seconds for seconds, _ in CHANGES.values()) + 3)
                watch.stop()
        cameras = watch.messages("status")[-1]["cameras"]
        for (change, video), camera in zip(videos.items(), cameras, strict=True):
            events = [(e.start_s, e.end_s, e.settled) for e in model.score(video).events]
            live = [
                (m["start_s"], m["end_s"], m["settled"])
                for m in watch.messages("event_end")
                if m["camera"] == camera
            ]
            yield scene, change, _listed(events), _listed(live)


def _listed(events):
    return ", ".join(f"{a:.0f} to {b:.0f} s{' (settled)' * settled}" for a, b, settled in sorted(events)) or "none"


def changed(footage, scene, fps, change, scratch):
    """The scene's normal footage in a loop, with Ped2's cart and cyclist cut out and pasted in."""
    seconds, cyclists_s = CHANGES[change]
    cart, cyclist = _cut_out(footage, "Test004", 120), _cut_out(footage, "Test002", 140)
    normal = itertools.cycle(decode(min((footage / scene / "train").iterdir()))[:500])

    def pictures():
        for index in range(seconds * fps):
            picture, time_s = next(normal).copy(), index / fps
            for start_s in cyclists_s:
                if 0 <= time_s - start_s < CROSSING_S:
                    _paste(picture, cyclist, (time_s - start_s) / CROSSING_S, 0.65)
            if change == "parked" and time_s >= 5:
                _paste(picture, cart, 0.02, 0.98)
            yield cv2.convertScaleAbs(
                picture, alpha=np.interp(time_s, [5, 105], [1, 0.2]) if change == "dusk" else 1
            )

    options = {"preset": "ultrafast", "crf": "20", "g": str(fps)}
    return encode(scratch / f"{scene}-{change}.mp4", pictures(), fps=fps, options=options)


def _cut_out(footage, name, frame):
    labels = cv2.connectedComponents(np.load(footage / "ped2/masks.npz")[name][frame].astype(np.uint8))[1]
    mask = (labels == np.bincount(labels[labels > 0]).argmax()).astype(np.uint8)
    x, y, width, height = cv2.boundingRect(mask)
    picture = decode(footage / f"ped2/test/{name}.mp4")[frame]
    return np.dstack([picture, mask])[y : y + height, x : x + width]


def _paste(picture, thing, across, down):
    """At the share of the picture's height that it has in Ped2."""
    thing = cv2.resize(thing, None, fx=len(picture) / 240, fy=len(picture) / 240)
    top, left = ((np.array(picture.shape[:2]) - thing.shape[:2]) * (down, across)).astype(int)
    place = picture[top : top + thing.shape[0], left : left + thing.shape[1]]
    np.copyto(place, thing[..., :3], where=thing[..., 3:] > 0)


def room(footage, scratch):
    command("fit", footage / "room/train", "-o", scratch / "m.vpc")
    yield from room_rows(footage / "room", scratch / "m.vpc", scratch)


def learned(footage, scratch):
    command("watch", scratch / "m.vpc", footage / "room/train", "--learn-for", "24:00:00")
    yield from room_rows(footage / "room", scratch / "m.vpc", scratch)


def room_rows(scene, model, scratch):
    def scored(name, *options):
        cost = command("score", model, scene / name, "-o", scratch / "out", "--no-report", *options)
        return cost, json.loads((scratch / "out/events.json").read_text())["events"]

    most = 24 * vpc.load(model).info()["false_alarms_per_hour_at_most"]
    yield "Measure", "Result"
    yield "False alarms a day, as `fit` states them", f"fewer than {np.ceil(most):.0f}"

    hour, events = scored("test")
    with (scene / "labels.csv").open() as file:
        ranges = [slice(int(row["first_frame"]), int(row["last_frame"]) + 1) for row in csv.DictReader(file)]
    inside, odd = np.zeros((2, len((scratch / "out/scores.csv").read_text().splitlines()) - 1), bool)
    for event in events:
        inside[event["first_frame"] : event["last_frame"] + 1] = True
    for each in ranges:
        odd[each] = True
    yield "Staged hour: ranges found", f"{sum(inside[each].any() for each in ranges)} of {len(ranges)}"
    yield "Staged hour: normal frames in events", f"{inside[~odd].mean():.1%}"
    yield "Staged hour: events, and those with the cause `camera`", _counts(events)

    day, events = scored("another-day")
    seconds = sum(e["end_s"] - e["start_s"] + 3600 * bool(e["end_video"]) for e in events)
    yield "Another day: events, and those with the cause `camera`", _counts(events)
    yield "Another day: time in events", f"{seconds:.0f} s, {seconds / 86_400:.2%}"
    yield "Peak memory for the hour, and for the day", f"{hour.peak_mb:.0f} MB, {day.peak_mb:.0f} MB"


def _counts(events):
    return f"{len(events)}, {sum(event['cause'] == 'camera' for event in events)}"


def lessons(footage, scratch):
    """Each of Ped2's events is taught, and all test videos are scored again."""
    model = vpc.fit(footage / "ped2/train")
    results = model.score(footage / "ped2/test")
    yield "Taught", "It is gone", "Others that are gone", "Others that `learn` named"
    for event in results.events:
        source, named = model.learn_event(event, results)
        left = model.score(footage / "ped2/test").events
        model.forget(source.id)
        gone = [other for other in results.events if not any(is_same(other, each) for each in left)]
        others = [other for other in gone if other is not event]
        yield _name(event), "yes" if event in gone else "no", _names(others), _names(named)


def _name(event):
    return f"{Path(event.video).stem} at {event.start_s:.1f} s"


def _names(events):
    return ", ".join(map(_name, events)) or "none"
