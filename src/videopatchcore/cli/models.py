"""The commands that make and describe models."""

import json
import math
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from ..commands import seconds_in, vpc_command
from ..errors import UsageError
from ..results.wording import duration, position, stretch
from . import options
from .shared import clock_options, footage_options, model_options, run_options, taking


@taking(model_options, footage_options, clock_options, run_options)
def fit(
    normal: Annotated[
        list[str], Argument(metavar="NORMAL...", help="Videos, frame folders, folders of them, or a stream.")
    ],
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL.vpc", help="Where to write the model.")],
    record: Annotated[
        str | None, Option("--duration", metavar="SECONDS", help="Record a stream for this long; also as M:SS.")
    ] = None,
    **shared: Any,
) -> None:
    """Memorize a camera's normal footage. The default preset is realtime."""
    from ..api.fit import fit

    duration_s = None if record is None else seconds_in(record)
    model = fit(normal, output=output, duration_s=duration_s, progress=True, **shared)
    print(f"Wrote {output}.", *describe_footage(model.info()), sep="\n")
    for source in model.state.lessons:
        print(f"Learned again, as lesson {source.id}: {stretch(source.start_s, source.end_s)} of {source.video}")
    if model.failed:
        raise Exit(1)


def learn(
    model: options.ModelFile,
    videos: Annotated[list[str] | None, Argument(metavar="[VIDEO...]", help="Footage that is normal too.")] = None,
    event: Annotated[str | None, Option(metavar="ID", help="An event that was a false alarm.")] = None,
    results: Annotated[
        Path | None, Option(metavar="DIR", help="The folder that score or watch wrote that event to.")
    ] = None,
    start: Annotated[str, Option("--from", metavar="SECONDS", help="Where it starts; also as M:SS.")] = "0",
    end: Annotated[str | None, Option("--to", metavar="SECONDS", help="Where it ends.")] = None,
    fps: options.Fps = None,
    boxes: options.Boxes = None,
) -> None:
    """Teach a model that an event, or all of some footage, is normal too."""
    from ..api.model import load

    if event is not None and results and not videos and (start, end, fps, boxes) == ("0", None, None, None):
        _learn_event(model, event, results)
        return
    if event is not None or results or not videos:
        raise UsageError("Give either --event ID with --results DIR and nothing else, or videos.")
    start_s, end_s = seconds_in(start), math.inf if end is None else seconds_in(end)
    loaded = load(model)
    count = len(loaded.learn(videos, start_s=start_s, end_s=end_s, fps=fps, boxes=boxes, progress=True))
    loaded.save(model)
    for source in loaded.state.sources[-count:]:
        undo = vpc_command("forget", model, str(source.id))
        print(f"Learned {stretch(source.start_s, source.end_s)} of {source.video}. To undo: {undo}")


def _learn_event(model: Path, event: str, results: Path) -> None:
    from ..api.model import load

    loaded = load(model)
    others = loaded.learn_event(event, results).also_removes
    loaded.save(model)
    source = loaded.state.sources[-1]
    print(f"Learned the event {source.event}. To undo: {vpc_command('forget', model, str(source.id))}")
    if not others:
        print(f"By their evidence, it removes no other event in {results}.")
        return
    print(f"By their evidence, it also removes {len(others):,} other event{'s' * (len(others) != 1)} in {results}:")
    for other in others:
        when = stretch(other.start_s, other.end_s, other.start, other.end)
        print(f"  {other.id}  {other.cause:<10}  {when}  {other.video}")


def forget(
    model: options.ModelFile,
    sources: Annotated[list[int], Argument(metavar="SOURCE...", help="Numbers from `vpc info`.")],
) -> None:
    """Take back what `vpc learn` added."""
    from ..api.model import load

    loaded = load(model)
    loaded.forget(*sources)
    loaded.save(model)
    print(f"Forgot {', '.join(map(str, sources))}.")


def info(model: options.ModelFile, as_json: options.AsJson = False) -> None:
    """Describe a model: its settings, its memories and the footage behind them."""
    from ..api.model import load

    about = load(model).info()
    if as_json:
        print(json.dumps(about, indent=1))
        return
    encoder = about["encoder"]
    print(f"Model     {model} ({about['digest'][:12]}), preset {about['preset']}")
    print(f"Picture   {about['size'][0]} x {about['size'][1]}, {about['ignored_share']:.0%} ignored")
    print(
        f"Encoder   {encoder['name']} at {(encoder['revision'] or encoder['sha256'])[:12]}, {encoder['precision']}"
    )
    print(
        "Memories ",
        ", ".join(f"{name} {rows:,} x {width}" for name, (rows, width) in about["memories"].items()),
    )
    print("Settings ", " ".join(f"{name}={_plain(value)}" for name, value in about["settings"].items()))
    print(*describe_footage(about), "Sources:", sep="\n")
    for source in about["sources"]:
        times = stretch(source["start_s"], source["end_s"])
        event = f"  (event {source['event']})" if source["event"] else ""
        print(f"  {source['id']:>3}  {source['kind']:<7}  {times}  {source['video']}{event}")


def describe_footage(about: dict[str, Any]) -> list[str]:
    fitted = [source for source in about["sources"] if source["kind"] == "fit"]
    frames = sum(source["frames"] for source in fitted)
    seconds = sum(source["frames"] / source["fps"] for source in fitted)
    return [
        f"Normal footage: {duration(seconds)} in {len(fitted)} video{'s' * (len(fitted) != 1)}, {frames:,} frames.",
        _false_alarms(about),
        "Least normal moments (1 is the threshold). If one is an incident, cut it out and fit again:",
        *(
            f"  {moment['score']:5.2f}  {moment['cause']:<10}  {position(moment['time_s'])}  {moment['video']}"
            for moment in about["least_normal"]
        ),
    ]


def _false_alarms(about: dict[str, Any]) -> str:
    seconds, most = about["held_out_s"], about["false_alarms_per_hour_at_most"]
    rests = f"The threshold rests on {duration(seconds)}, held out in turn."
    if seconds < 20 * 3600:
        return f"{rests} That much can only show that false alarms are fewer than {math.ceil(most):,} an hour."
    return f"{rests} On days like these, expect fewer than {math.ceil(24 * most):,} false alarms a day."


def _plain(value: object) -> str:
    return (
        ",".join(value) if isinstance(value, list) else f"{value:.4g}" if isinstance(value, float) else str(value)
    )
