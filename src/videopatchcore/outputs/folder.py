"""The results folder. Earlier results are replaced only once the new ones are complete."""

import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import VpcError
from ..model.api import Model, threshold_for
from ..model.results import Event, Failure, Scores, Update
from ..storage import check_writable
from ..video.frame import Gap
from .tables import open_table, scores_header, scores_rows, write_events_csv, write_events_json


@dataclass
class Summary:
    frames: int = 0
    events: list[Event] = field(default_factory=list)
    unseen: list[Gap] = field(default_factory=list)
    failed: list[Failure] = field(default_factory=list)


def write_results(
    updates: Iterable[Update], model: Model, model_path: Path, folder: Path, sensitivity: float
) -> Summary:
    threshold = threshold_for(sensitivity)
    check_writable(folder / "scores.csv")
    summary = Summary()
    try:
        with tempfile.TemporaryDirectory(prefix=".vpc-", dir=folder) as name:
            draft = Path(name)
            with open_table(draft / "scores.csv") as table:
                table.write(scores_header(list(model.state.banks)))
                for update in updates:
                    match update:
                        case Scores():
                            table.write(scores_rows(update))
                            summary.frames += len(update.frame)
                        case Event():
                            summary.events.append(update)
                        case Gap():
                            summary.unseen.append(update)
                        case Failure():
                            summary.failed.append(update)
            if not summary.frames and (folder / "scores.csv").exists():
                return summary
            write_events_csv(draft / "events.csv", summary.events)
            write_events_json(
                draft / "events.json",
                summary.events,
                summary.failed,
                summary.unseen,
                threshold=threshold,
                model={"path": str(model_path), "digest": model.digest, "preset": model.state.preset},
            )
            for file in draft.iterdir():
                file.replace(folder / file.name)
    except OSError as error:
        raise VpcError(f"Cannot write the results to {folder}: {error.strerror}.") from error
    return summary
