"""A model that cameras are watched with, and that follows its file."""

from pathlib import Path

from ..backends.backend import Backend
from ..engine.scorer import Scorer
from ..model.file import FileStamp, file_stamp, read_model


class WatchedModel:
    def __init__(self, scorer: Scorer, path: Path | None, stamp: FileStamp) -> None:
        """`stamp` is from when the file was read, which may be long ago."""
        self.scorer = scorer
        self._path = path
        self._stamp = stamp

    @classmethod
    def of_file(cls, path: Path, backend: Backend) -> "WatchedModel":
        stamp = file_stamp(path)
        return cls(Scorer(read_model(path), backend, {}), path, stamp)

    def reload(self) -> bool:
        """Whether the file had changed. If it cannot be used, that is raised once, and the model stays."""
        if self._path is None or (stamp := file_stamp(self._path)) == self._stamp:
            return False
        self._stamp = stamp
        self.scorer = Scorer(read_model(self._path), self.scorer.backend, {})
        return True
