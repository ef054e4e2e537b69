"""More normal footage for a model whose own footage may be long gone."""

from dataclasses import replace

from ..backends.backend import Backend
from ..engine.scorer import Scorer
from ..memory.bank import Bank
from ..model.layout import digest_of
from ..model.lessons import without_lessons
from ..model.state import State
from ..video.timeline import Timeline
from ..workspace import workspace
from .apart import Apart
from .footage import require_some
from .parts import Batch, Fitter
from .tail import calibrate_tail
from .trial import Trial


def extended(base: State, sample: Timeline, seen_s: float, backend: Backend) -> State:
    """Without its lessons. Each memory gains up to its budget again, and thresholds can only rise.

    `sample` stands for `seen_s` of footage.
    """
    state, first_id = without_lessons(base, [source.id for source in base.lessons]), base.next_source
    parts = [sample[numbers] for numbers in sample.batches(range(len(sample)))]
    with workspace(None) as work:
        fitter = Fitter(state.settings, state.signals, state.basis, backend, {}, work)
        batches = [Batch(number, part, first_id, sample.wanted_s) for number, part in enumerate(parts)]
        merged = fitter.merged(batches, None, _quietly)
        require_some(merged.sources, merged.failed)
        banks = {name: Bank.join([state.banks[name], each.bank()]) for name, each in merged.builders.items()}
        state = replace(
            state, banks=banks, sources=state.sources + merged.sources, next_source=first_id + len(sample)
        )
        trial = Trial(Scorer(state, backend, {}), Apart(banks, {first_id: sample}, seen_s, {}), work)
        new = calibrate_tail(state, trial.peaks({first_id: sample}, None, _quietly), seen_s)
    old = base.calibration
    calibration = replace(new, held_out_s=old.held_out_s + new.held_out_s, alarms=old.alarms + new.alarms)
    state = replace(state, calibration=calibration)
    return replace(state, id=digest_of(state)[:16])


def _quietly(seconds: float) -> None:
    pass
