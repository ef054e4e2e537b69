"""A watch's folder: each event's files and its row in the store, under a cap."""

import re
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import av

from ..engine.event import Event
from ..errors import VpcError
from ..model.state import State
from ..results.description import details_of, summary_of
from ..results.evidence import SUFFIX, write_evidence
from ..results.media import Stills, clip_writer, marked
from ..results.store import EventStore, Phase, Stored
from ..storage import check_writable, in_the_way, replacing
from ..video.drawn import RECORDING
from ..video.inputs import OURS
from .messages import slug
from .recorder import LONGEST_SIDE, Held, Take

# Snapshots and clips lie in the folder itself, and all else in this one.
DETAILS = "details"
_DETAIL = re.compile(r"[0-9a-f]{12}(\.safetensors|-(thumb|heat|region|normal)\.(jpg|mp4))")
_DRAFT = re.compile(r"\.vpc-[0-9a-f]{12}\.part")


class Recordings:
    """Shared by all cameras. Only files that are named as it names them are ever deleted."""

    def __init__(self, folder: Path, cap_bytes: float) -> None:
        check_writable(folder / "probe")
        self.details = folder.absolute() / DETAILS
        if self.details.exists() and not (self.details / OURS).exists():
            raise in_the_way(self.details)
        self.store = EventStore(folder)
        self._cap_bytes = cap_bytes
        self._named_at = 0.0
        self._lock = threading.Lock()
        self._strays = deque((path, path.stat().st_size) for path in self._find_strays())

    def close(self) -> None:
        self.store.close()

    def new_name(self, camera: str) -> str:
        """By the time of storing, since a recording may have no clock."""
        with self._lock:
            self._named_at = max(time.time(), self._named_at + 0.002)
            stamp = datetime.fromtimestamp(self._named_at, UTC).strftime("%Y%m%dT%H%M%S.%f")[:-3]
        return f"{stamp}Z-{slug(camera)}"

    def put(self, event: Stored) -> None:
        with self._lock:
            self.store.put(event)
            excess = self.store.recorded_bytes() + sum(size for _, size in self._strays) - self._cap_bytes
            while excess > 0 and self._strays:
                path, size = self._strays.popleft()
                path.unlink(missing_ok=True)
                excess -= size
            while excess > 0 and (size := self.store.remove_oldest(spared=event.id)):
                excess -= size

    def _find_strays(self) -> list[Path]:
        """Files without an event, oldest first: those of release 0.2.0, and what a killed watch left."""
        folder, known = self.store.folder, self.store.file_names()
        paths = [path for path in folder.iterdir() if RECORDING.fullmatch(path.name) or _DRAFT.fullmatch(path.name)]
        paths += [path for path in self.details.glob("*") if _DETAIL.fullmatch(path.name)]
        return sorted(path for path in paths if path.relative_to(folder).as_posix() not in known)


class Recording:
    """One event. What cannot be stored is reported, and the rest still is."""

    def __init__(
        self,
        recordings: Recordings,
        camera: str,
        model: Path | None,
        threshold: float,
        report: Callable[[str], None],
    ) -> None:
        self._recordings = recordings
        self._folder = recordings.store.folder
        self._name = recordings.new_name(camera)
        self._threshold = threshold
        self._report = report
        self._stored = Stored("", "watch", camera, str(model.resolve()) if model else None, "open", {}, {})

    def begin(self, event: Event, peak: Held, state: State) -> dict[str, str]:
        """It returns the message's field for the snapshot."""
        with self._storing("snapshot"):
            with replacing(path := self._folder / f"{self._name}.jpg") as draft:
                draft.write_bytes(marked(event, peak, LONGEST_SIDE))
            self._add(snapshot=path)
            self._add(thumb=self._stills(state).thumb(event, peak))
        return self._field("snapshot")

    def end(self, event: Event, take: Take) -> dict[str, str]:
        """It returns the message's field for the clip."""
        assert event.evidence
        with self._storing("evidence"):
            write_evidence(event.evidence, path := self._details() / f"{event.id}{SUFFIX}")
            self._add(evidence=path)
        with self._storing("clip"):
            path = self._folder / f"{self._name}.mp4"
            with replacing(path) as draft, clip_writer(draft, event, take.clip[0], LONGEST_SIDE) as append:
                for picture in take.clip:
                    append(picture)
            self._add(clip=path)
        return self._field("clip")

    def illustrate(self, event: Event, take: Take, state: State) -> None:
        with self._storing("pictures"):
            self._add(**self._stills(state).write(event, take.around_peak))

    def put(self, event: Event, phase: Phase, fields: dict[str, Any], take: Take | None = None) -> None:
        """`fields` are those of its latest message."""
        summary = summary_of(event) | {name: fields.get(name) for name in ("video", "zones", "held_back")}
        details = details_of(event, (take.clip[0].at_s, take.clip[-1].at_s) if take else None)
        self._stored = replace(self._stored, id=event.id, state=phase, summary=summary, details=details)
        with self._storing("event"):
            self._recordings.put(self._stored)

    def _stills(self, state: State) -> Stills:
        return Stills(self._details(), state, self._threshold)

    def _details(self) -> Path:
        with suppress(FileExistsError):
            self._recordings.details.mkdir()
        (self._recordings.details / OURS).touch()
        return self._recordings.details

    def _add(self, **paths: Path) -> None:
        names = {kind: path.relative_to(self._folder).as_posix() for kind, path in paths.items()}
        self._stored = replace(self._stored, files=self._stored.files | names)

    def _field(self, kind: str) -> dict[str, str]:
        return {kind: str(self._folder / self._stored.files[kind])} if kind in self._stored.files else {}

    @contextmanager
    def _storing(self, what: str) -> Iterator[None]:
        try:
            yield
        except (OSError, av.FFmpegError) as error:
            self._report(f"Cannot store the {what}: {error.strerror}.")
        except VpcError as error:
            self._report(str(error))
