"""Search and coreset in PyTorch, for a GPU. There, brute force beats the bookkeeping that saves a CPU time."""

import numpy as np
import torch

from .search import Guesses

TILE = 1 << 26


class DeviceRows:
    """A bank's vectors, moved once."""

    def __init__(self, rows: np.ndarray, device: str) -> None:
        self._rows = torch.tensor(rows, device=device)
        self._norms = self._rows.square().sum(1)

    def outliers(
        self, queries: np.ndarray, hidden: np.ndarray | None, beyond: float, guesses: Guesses | None = None
    ) -> np.ndarray:
        points, norms = self._rows.new_tensor(queries), self._norms
        if hidden is not None:
            norms = norms.masked_fill(torch.tensor(hidden, device=norms.device), torch.inf)
        step = max(1, TILE // len(points))
        tiles = zip(self._rows.split(step), norms.split(step), strict=True)
        nearest = torch.stack([torch.addmm(bias, points, rows.T, alpha=-2).amin(1) for rows, bias in tiles]).amin(0)
        return (nearest + points.square().sum(1)).clamp(min=0).sqrt().cpu().numpy()


def device_coreset(points: np.ndarray, count: int, device: str) -> np.ndarray:
    """As `greedy_coreset`. Nothing in the loop waits for the device."""
    rows = torch.tensor(points, device=device)
    rows -= rows.mean(0)
    norms = rows.square().sum(1)
    chosen = torch.zeros(min(count, len(rows)), dtype=torch.long, device=device)
    bounds = torch.full_like(norms, torch.inf)
    for step in range(1, len(chosen)):
        last = chosen[step - 1 : step]
        distances = torch.addmv(norms + norms[last], rows, rows[last][0], alpha=-2).clamp_(min=0)
        bounds = torch.minimum(bounds, distances).index_fill_(0, last, -1)
        chosen[step] = bounds.argmax()
    return chosen.cpu().numpy()
