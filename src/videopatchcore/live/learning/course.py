"""What a camera has learned so far, in a folder beside its model: a plan, and a sample of its footage."""

import shutil
from collections import defaultdict
from pathlib import Path

from pydantic import BaseModel, ValidationError

from ...errors import InputError
from ...model.state import Source, State
from ...storage import in_the_way, write_text, writing
from ...video.inputs import OURS
from ...video.pieces import Piece, Pieces

PIECE_S = 15.0
SAMPLE_S = 7200.0
# The learning time is cut into this many parts. Each gets the same share of the sample, a few pieces of it evenly.
PARTS = 24
EVEN = 4
LONGEST_SIDE = 640


class Plan(BaseModel):
    camera: str
    goal_s: float  # of footage to see
    asked_s: float | None  # the `learn_for` that this goal allows for
    base: str | None  # the id of the fit that is added to
    base_s: float  # of footage that stands behind that fit
    is_first: bool  # no finished model has guarded the camera yet
    longest_side: int
    fitted: list[int] = []  # the pieces that the model has been fitted on
    fitted_s: float = 0  # of footage that had been seen by then


def folder_of(model: Path) -> Path:
    return model.with_name(f"{model.stem}-learning")


class Course:
    def __init__(self, folder: Path, plan: Plan) -> None:
        self.folder = folder
        self.plan = plan
        self.pieces = Pieces(folder, PIECE_S, plan.longest_side)

    @classmethod
    def resumed(cls, folder: Path) -> Course | None:
        if not (path := folder / "plan.json").exists():
            return None
        try:
            return cls(folder, Plan.model_validate_json(path.read_bytes()))
        except (OSError, ValidationError) as error:
            raise InputError(f"{path} is damaged or cannot be read. To learn anew, delete its folder.") from error

    @classmethod
    def begun(cls, model: Path, state: State | None, camera: str, goal_s: float, asked_s: float | None) -> Course:
        """In the place of an earlier one, whose model is gone."""
        folder = folder_of(model)
        if folder.exists() and not (folder / OURS).exists() and any(folder.iterdir()):
            raise in_the_way(folder)
        plan = Plan(
            camera=camera,
            goal_s=goal_s,
            asked_s=asked_s,
            base=state.id if state else None,
            base_s=state.calibration.held_out_s if state else 0,
            is_first=state is None,
            longest_side=max(LONGEST_SIDE, *(state.basis.view.size if state else [0])),
        )
        with writing(folder):
            folder.mkdir(exist_ok=True)
            (folder / OURS).touch()
            (folder / "plan.json").unlink(missing_ok=True)
            Pieces.clear(folder)
            course = cls(folder, plan)
            if state:
                shutil.copyfile(model, course.base_file)
            course.save()
        return course

    @property
    def base_file(self) -> Path:
        return self.folder / "base.model"

    @property
    def wants_footage(self) -> bool:
        return self.pieces.seen_s < self.plan.goal_s

    @property
    def is_fitted(self) -> bool:
        return self.plan.fitted == [piece.number for piece in self.pieces.kept]

    def save(self) -> None:
        write_text(self.folder / "plan.json", self.plan.model_dump_json())

    def belongs_to(self, state: State | None) -> bool:
        """Not if the model has been fitted on other footage since, or was finished and then deleted."""
        if state is None:
            return self.plan.is_first
        return state.id == self.plan.base or any(self.piece_of(source) is not None for source in state.sources)

    def piece_of(self, source: Source) -> int | None:
        path = Path(source.video)
        is_ours = source.kind == "fit" and path.parent.name == self.folder.name and path.stem.isdecimal()
        return int(path.stem) if is_ours else None

    def thin(self) -> None:
        """The fullest part of the time loses the piece that the model of its day found least odd."""
        part_s = max(self.plan.goal_s, self.pieces.seen_s) / PARTS
        stride = max(1, round(part_s / PIECE_S / EVEN))
        while sum(piece.seconds for piece in self.pieces.kept) > SAMPLE_S:
            parts = defaultdict[float, list[Piece]](list)
            # The latest has not been scored to its end.
            for piece in self.pieces.kept[:-1]:
                parts[(piece.offset_s + piece.seconds / 2) // part_s].append(piece)
            fullest = max(parts.values(), key=len)
            self.pieces.remove([min(fullest, key=lambda piece: (piece.number % stride == 0, piece.oddness))])
