"""Writing a model where another is, without losing what that was taught."""

from collections.abc import Sequence
from pathlib import Path

from ..backends.backend import Backend
from ..commands import vpc_command
from ..errors import InputError, VpcError
from ..model.lessons import Lesson, lessons_lacking, with_lessons
from ..model.state import Source, State, footage_of
from ..progress import progress_bar
from ..signals.extractor import Options
from ..signals.presets import Preset
from ..video.drawn import drawn_on
from .lessons import Teacher


def check_lessons(
    path: Path, earlier: State, lessons: Sequence[Source], settings: Preset, options: Options
) -> None:
    """Refuse unless each can be learned again."""
    reasons = {}
    for source in lessons:
        if source.event:
            if setting := earlier.events[source.id].facts.differing(settings.feature_kind()):
                reasons[source.id] = f"its evidence is for another {setting}"
            continue
        try:
            videos = [footage_of(source)]
            for reason in (drawn_on(videos) | settings.refusals(videos, options)).values():
                reasons[source.id] = reason.rstrip(".")
        except InputError as error:
            reasons[source.id] = str(error)
    if reasons:
        first, ids = next(iter(reasons)), [str(id) for id in reasons]
        others = f", and neither can {', '.join(ids[1:])}" if ids[1:] else ""
        raise VpcError(
            f"Lesson {first} of {path} cannot be learned again by a new fit ({reasons[first]}){others}. "
            f"Undo that change, write to another file, or do without: {vpc_command('forget', path, *ids)}"
        )


def with_lessons_of(
    earlier: State, state: State, path: Path, backend: Backend, options: Options, progress: bool
) -> State:
    """A new fit that takes the place of `earlier` at `path`."""
    lessons = lessons_lacking(state, earlier.lessons)
    check_lessons(path, earlier, lessons, state.settings, options)
    if not lessons:
        return with_lessons(state, [], after=earlier)
    with progress_bar(
        "Learning the lessons again", sum(s.end_s - s.start_s for s in lessons), shown=progress
    ) as advance:
        teacher = Teacher(state, backend, options)
        again = [
            Lesson(s, {}, earlier.events[s.id]) if s.event else teacher.again(s, len(lessons), advance)
            for s in lessons
        ]
        return with_lessons(state, again, after=earlier)


def refuse_to_lose_lessons(earlier: State, state: State, path: Path) -> None:
    if lessons := lessons_lacking(state, earlier.lessons):
        ids = [str(source.id) for source in lessons]
        raise VpcError(
            f"{path} has lessons that this model lacks. Write to another file, or do without them: "
            f"{vpc_command('forget', path, *ids)}"
        )
