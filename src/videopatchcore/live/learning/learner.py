"""One camera's learning: it keeps a sample of what the camera sees, and has the model fitted on it now and then."""

import json
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, Self

import av
from filelock import FileLock, Timeout

from ...errors import UsageError, VpcError
from ...fitting.footage import LEAST_FOOTAGE_S
from ...video.frame import Frame
from ...video.pieces import Piece
from ..model_file import WatchedModel
from .course import PIECE_S, Course, folder_of

# The first fit is on this much. The next comes when the footage has doubled, or after the second figure at most.
FIRST_S = 60.0
LONGEST_APART_S = 3 * 3600.0
RETRY_S = 300.0

# A fit can take 800 MB, so the cameras of a watch take turns.
_fitting = threading.Lock()


class Learner:
    """It fits inside a `with` block. Any thread may call it."""

    def __init__(
        self, model: WatchedModel, camera: str, learn_for: float | None, say: Callable[..., None], *, live: bool
    ) -> None:
        """`learn_for` is how much footage the model is to have seen in all."""
        assert model.path
        self._model, self._path, self._camera, self._say, self._live = model, model.path, camera, say, live
        self._lock = threading.RLock()
        self._claim = FileLock(self._path.with_name(f".{self._path.name}.learning"), timeout=0, thread_local=False)
        self._closing = threading.Event()
        self._child: subprocess.Popen[str] | None = None
        self._retry_at = 0.0
        self._has_reported = False
        self._thread = threading.Thread(target=self._fit_when_due, name="vpc-learner", daemon=True)
        self._course = self._resumed(learn_for)
        if learn_for:
            self._aim_at(learn_for)
        if self._is_active:
            self._take_claim()

    def __enter__(self) -> Self:
        if self._live:
            self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._closing.set()
        self.pause()
        if self._thread.is_alive():
            self._thread.join()
        self._claim.release(force=True)

    @property
    def is_first(self) -> bool:
        """Whether no finished model has guarded the camera yet."""
        return bool(self._course and self._course.plan.is_first)

    def add(self, frame: Frame) -> None:
        with self._lock:
            if (course := self._course) and course.wants_footage and not self._closing.is_set():
                self._storing(lambda: course.pieces.add(frame, course.plan.goal_s))
        # A recording waits for its fits, so that it is judged as a camera would have been.
        if not self._live and self._is_due():
            self._fit(self._closing)

    def note(self, at_s: float, score: float) -> None:
        if course := self._course:
            course.pieces.note(at_s, score)

    def pause(self) -> None:
        """The connection has ended."""
        with self._lock:
            if self._course:
                self._storing(self._course.pieces.close)

    def finish(self, stop: threading.Event) -> None:
        """A recording has ended, perhaps before the time is up."""
        if self._course and not self._course.is_fitted and not stop.is_set():
            self._fit(stop)

    def learn_more(self, seconds: float, asked_s: float | None = None) -> None:
        with self._lock:
            self._take_claim()
            state = self._model.state
            if not (self._course and self._course.belongs_to(state)):
                self._course = Course.begun(self._path, state, self._camera, seconds, asked_s)
                return
            plan = self._course.plan
            plan.goal_s, plan.asked_s = max(LEAST_FOOTAGE_S, plan.goal_s + seconds), asked_s or plan.asked_s
            self._course.save()

    def file_of(self, number: int) -> Path | None:
        piece = self._piece(number)
        return self._course.pieces.file_of(piece) if piece and self._course else None

    def strike(self, number: int) -> None:
        """With its neighbours, since what it shows may begin or end in those."""
        if self._course and (piece := self._piece(number)):
            self._strike([each for each in self._course.pieces.kept if abs(each.number - piece.number) <= 1])

    def strike_time(self, start: str, seconds: float) -> None:
        def is_near(piece: Piece) -> bool:
            later_s = (datetime.fromisoformat(piece.start or start) - datetime.fromisoformat(start)).total_seconds()
            return piece.start is not None and -piece.seconds - 2 < later_s < seconds + 2

        self.pause()
        if self._course and (pieces := [piece for piece in self._course.pieces.kept if is_near(piece)]):
            self._strike(pieces)

    def about(self) -> dict[str, Any] | None:
        if not (course := self._course):
            return None
        state, moments = self._model.state, []
        for moment in state.calibration.least_normal if state else []:
            if state and (piece := self._piece(course.piece_of(state.source(moment.source)))):
                moments.append(vars(moment) | {"piece": piece.number, "start": piece.start})
        return {
            "seen_s": round(min(course.pieces.seen_s + course.pieces.open_s, course.plan.goal_s), 1),
            "goal_s": round(course.plan.goal_s, 1),
            "is_active": self._is_active,
            "is_first": course.plan.is_first,
            "moments": moments,
        }

    @property
    def _is_active(self) -> bool:
        course = self._course
        return bool(course and (course.wants_footage or not course.is_fitted or course.plan.is_first))

    def _resumed(self, learn_for: float | None) -> Course | None:
        """Without `learn_for`, another source that is tried with the same model must not be learned."""
        course = Course.resumed(folder_of(self._path))
        if course and course.belongs_to(self._model.state) and (learn_for or course.plan.camera == self._camera):
            return course
        return None

    def _aim_at(self, learn_for: float) -> None:
        """The same command after a restart changes nothing."""
        course, scorer = self._course, self._model.scorer
        if course and course.plan.asked_s == learn_for:
            return
        if course:
            more_s = learn_for - course.plan.base_s - course.plan.goal_s
        else:
            more_s = learn_for - (scorer.state.calibration.held_out_s if scorer else 0)
        if not scorer or self._is_active or more_s >= max(PIECE_S, 0.02 * learn_for):
            self.learn_more(more_s, learn_for)

    def _take_claim(self) -> None:
        try:
            self._claim.acquire()
        except Timeout:
            raise UsageError(f"Another watch is learning {self._path} already.") from None
        except OSError as error:
            raise VpcError(f"Cannot write beside {self._path}: {error.strerror}.") from error

    def _piece(self, number: int | None) -> Piece | None:
        return next((p for p in self._course.pieces.kept if p.number == number), None) if self._course else None

    def _strike(self, pieces: list[Piece]) -> None:
        with self._lock:
            course = self._course
            assert course
            self._take_claim()
            if self._child:
                self._child.kill()
            # As much is learned in their place, if too little would be left to fit on.
            if sum(piece.seconds for piece in course.pieces.kept if piece not in pieces) < FIRST_S:
                course.plan.goal_s += sum(piece.seconds for piece in pieces)
            course.plan.fitted_s, self._retry_at = 0, 0
            course.save()
            course.pieces.remove(pieces)

    def _storing(self, write: Callable[[], None]) -> None:
        """A full disk holds up the learning, and not the watching."""
        assert self._course
        try:
            seen_s = self._course.pieces.seen_s
            write()
            if self._course.pieces.seen_s > seen_s:
                self._has_reported = False
                if not self._child:
                    self._course.thin()
        except (OSError, av.FFmpegError) as error:
            if not self._has_reported:
                self._say("error", reason=f"Cannot store footage in {self._course.folder}: {error.strerror}.")
            self._has_reported = True

    def _is_due(self) -> bool:
        if not (course := self._course) or not self._is_active or time.monotonic() < self._retry_at:
            return False
        fitted_s = course.plan.fitted_s
        due_s = max(FIRST_S, min(2 * fitted_s, fitted_s + LONGEST_APART_S))
        has_enough = (
            course.pieces.seen_s >= due_s - 1 and sum(p.seconds for p in course.pieces.kept) > LEAST_FOOTAGE_S
        )
        return has_enough or not course.wants_footage

    def _fit_when_due(self) -> None:
        while not self._closing.wait(0.5):
            if self._is_due() and _fitting.acquire(blocking=False):
                try:
                    self._fit(self._closing)
                finally:
                    _fitting.release()

    def _fit(self, stop: threading.Event) -> None:
        with self._lock:
            course = self._course
            assert course
            numbers, seen_s = [piece.number for piece in course.pieces.kept], course.pieces.seen_s
            command = [sys.executable, "-P", "-m", f"{__package__}.refit"]
            pipe = subprocess.PIPE
            # In its own session, Ctrl-C at the terminal does not reach it.
            child = self._child = subprocess.Popen(
                command, stdin=pipe, stdout=pipe, text=True, start_new_session=True
            )
        with child:
            assert child.stdin and child.stdout
            with suppress(BrokenPipeError):
                print(json.dumps({"model": str(self._path), "pieces": numbers, "seen_s": seen_s}), file=child.stdin)
                child.stdin.flush()
            while child.poll() is None:
                if stop.wait(0.1):
                    child.kill()
            reason = json.loads(child.stdout.read() or '"The fit was cut short."')
        with self._lock:
            self._child = None
            if stop.is_set() or not set(numbers) <= {piece.number for piece in course.pieces.kept}:
                return
            try:
                if child.returncode:
                    raise VpcError(reason)
                self._fitted(course, numbers, seen_s)
            except (VpcError, OSError) as error:
                self._retry_at = time.monotonic() + RETRY_S
                self._say("error", reason=f"The model could not be fitted, which will be tried again. {error}")

    def _fitted(self, course: Course, numbers: list[int], seen_s: float) -> None:
        self._model.reload()
        plan, is_done = course.plan, seen_s >= course.plan.goal_s
        plan.fitted, plan.fitted_s, plan.is_first = numbers, seen_s, plan.is_first and not is_done
        course.save()
        self._say("learned" if is_done else "learning", seen_s=round(seen_s, 1), goal_s=round(plan.goal_s, 1))
