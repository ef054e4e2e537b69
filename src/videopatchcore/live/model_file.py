"""A model that cameras are watched with, and that follows its file."""

import threading
from pathlib import Path

from ..backends.backend import Backend
from ..engine.scorer import Scorer
from ..model.file import FileStamp, file_stamp, read_model
from ..model.state import State


class WatchedModel:
    def __init__(self, scorer: Scorer | None, path: Path | None, stamp: FileStamp, backend: Backend) -> None:
        """`stamp` is from when the file was read, which may be long ago. There is no scorer before a first fit."""
        self.scorer = scorer
        self.path = path
        self.backend = backend
        self._stamp = stamp
        self._lock = threading.Lock()

    @classmethod
    def of_file(cls, path: Path, backend: Backend, *, may_be_missing: bool) -> WatchedModel:
        stamp = file_stamp(path)
        scorer = None if stamp is None and may_be_missing else Scorer(read_model(path), backend, {})
        return cls(scorer, path.absolute(), stamp, backend)

    @property
    def state(self) -> State | None:
        return scorer.state if (scorer := self.scorer) else None

    def reload(self) -> None:
        """If the file has changed and cannot be used, that is raised once, and the model stays."""
        with self._lock:
            if self.path and (stamp := file_stamp(self.path)) != self._stamp:
                self._stamp = stamp
                self.scorer = Scorer(read_model(self.path), self.backend, {})
