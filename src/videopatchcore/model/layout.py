"""A model as a JSON header and named arrays."""

import hashlib
import json
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from ..backends.encoder import Encoder, EncoderRecord
from ..memory.bank import COLUMNS, Bank
from ..signals.extractor import Basis, View
from ..signals.presets import Preset, signal_kinds
from ..signals.settings import Scoring
from ..video.mask import Mask
from .evidence import Arrays, EventFacts, Evidence
from .format1 import as_format_2
from .state import Calibration, Source, State

FORMAT = 2


class UnknownSignal(Exception):
    pass


class _Header(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    format: int = FORMAT
    id: str
    preset: str
    settings: Annotated[Preset, Field(discriminator="extractor")]
    signals: list[dict[str, Any]] = Field(min_length=1)
    scoring: Scoring
    view: View
    encoder: EncoderRecord
    calibration: Calibration
    sources: list[Source] = Field(min_length=1)
    next_source: int
    events: dict[int, EventFacts] = {}  # by source


def pack(state: State) -> tuple[dict[str, Any], Arrays]:
    basis = state.basis
    header = _Header(
        id=state.id,
        preset=state.preset,
        settings=state.settings,
        signals=[{"name": signal.name, **signal.model_dump()} for signal in state.signals],
        scoring=state.scoring,
        view=basis.view,
        encoder=basis.encoder.record,
        calibration=state.calibration,
        sources=state.sources,
        next_source=state.next_source,
        events={id: evidence.facts for id, evidence in state.events.items()},
    )
    arrays = {"mask": basis.mask.ignored} | {f"extractor/{name}": array for name, array in basis.arrays.items()}
    for name, bank in state.banks.items():
        arrays |= {f"memory/{name}/{column}": getattr(bank, column) for column in COLUMNS}
    for id, evidence in state.events.items():
        arrays |= evidence.arrays(f"event/{id}/")
    if basis.encoder.int8_graph is not None:
        arrays["encoder/int8.onnx"] = np.frombuffer(basis.encoder.int8_graph, np.uint8)
    return header.model_dump(), {name: np.ascontiguousarray(array) for name, array in arrays.items()}


def unpack(fields: dict[str, Any], arrays: Arrays) -> State:
    """It raises a `ValueError`, `KeyError`, `TypeError` or `ArithmeticError` if they make no sound model."""
    header = _Header.model_validate(as_format_2(fields) if fields["format"] == 1 else fields)
    kinds, signals = signal_kinds(), []
    for constants in header.signals:
        if (name := constants.pop("name")) not in kinds:
            raise UnknownSignal(name)
        signals.append(kinds[name].model_validate(constants))
    graph = arrays["encoder/int8.onnx"].tobytes() if header.encoder.precision == "int8" else None
    own = {
        name.removeprefix("extractor/"): array for name, array in arrays.items() if name.startswith("extractor/")
    }
    state = State(
        header.id,
        header.preset,
        header.settings,
        signals,
        header.scoring,
        Basis(header.view, Mask(arrays["mask"]), Encoder(header.encoder, graph), own),
        {s.name: Bank(*(arrays[f"memory/{s.name}/{column}"] for column in COLUMNS)) for s in signals},
        header.calibration,
        header.sources,
        header.next_source,
        {id: Evidence.of(facts, arrays, f"event/{id}/") for id, facts in header.events.items()},
    )
    is_finite = all(np.isfinite(array).all() for array in arrays.values() if array.dtype.kind == "f")
    if not (is_finite and _is_sound(state)):
        raise ValueError
    return state


def checksum(header: str, arrays: Arrays) -> str:
    digest = hashlib.sha256(header.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype} {array.shape}".encode())
        digest.update(array.reshape(-1).view(np.uint8).data)
    return digest.hexdigest()


def digest_of(state: State) -> str:
    """Of all that decides scores and events. Forgetting a lesson brings the earlier one back."""
    header, arrays = pack(state)
    return checksum(json.dumps(header | {"next_source": None}), arrays)


def _is_sound(state: State) -> bool:
    """A checksum only shows that a file is as it was written."""
    ids, scales, basis = [source.id for source in state.sources], state.calibration.scales, state.basis
    return (
        state.sources[0].kind == "fit"
        and len(set(ids)) == len(ids)
        and max(ids) < state.next_source
        and all(moment.source in ids for moment in state.calibration.least_normal)
        and state.calibration.alarms >= 0
        and set(scales) == set(state.names)
        and len(scales) == len(state.signals)
        and all(scale.gain >= 0 for scale in scales.values())
        and sum(signal.is_look for signal in state.signals) == 1
        and set(state.events) == {source.id for source in state.lessons if source.event}
        and all(_is_sound_bank(bank, ids) for bank in state.banks.values())
        and all(name in basis.arrays for signal in state.signals for name in signal.needs)
        and basis.mask.ignored.ndim == 2
        and min(*basis.mask.ignored.shape, *basis.view.size, basis.view.aspect) > 0
        and all(32 <= side <= 1 << 17 and side % 16 == 0 for side in basis.encoder.record.size)
    )


def _is_sound_bank(bank: Bank, ids: list[int]) -> bool:
    return (
        bank.vectors.ndim == 2
        and bank.vectors.dtype == np.float32
        and bank.boxes.shape == (len(bank), 4)
        and bank.sources.shape == bank.times_s.shape == bank.strictness.shape == (len(bank),)
        and bool(np.isin(bank.sources, ids).all() and (bank.strictness > 0).all())
    )
