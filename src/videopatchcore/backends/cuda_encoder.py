"""The encoder and its crops in PyTorch, for a GPU."""

import threading
from concurrent.futures import Future

import numpy as np
import torch
import torch.nn.functional as F

from .trunk import Trunk


class TorchRuntime:
    """Calls that arrive from several workers while the device is busy are run as one batch."""

    batch = 128

    def __init__(self, trunk: Trunk, device: str, precision: str) -> None:
        self.channels = trunk.channels
        self._device = device
        self._trunk = trunk.to(device, getattr(torch, precision), memory_format=torch.channels_last)
        self._waiting: list[tuple[torch.Tensor, Future[tuple[torch.Tensor, torch.Tensor]]]] = []
        self._turn = threading.Lock()

    def __call__(self, pictures: np.ndarray | torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        result: Future[tuple[torch.Tensor, torch.Tensor]] = Future()
        self._waiting.append((torch.as_tensor(pictures, device=self._device), result))
        while not result.done():
            with self._turn:
                if not result.done():
                    self._run_waiting()
        return result.result()

    def hold(self, array: np.ndarray) -> torch.Tensor:
        return torch.tensor(array, device=self._device)

    def crops(self, pictures: np.ndarray, boxes: np.ndarray, first_side: int, side: int) -> torch.Tensor:
        frames = torch.as_tensor(pictures, device=self._device).permute(0, 3, 1, 2)
        cuts = (frames[:, :, y1:y2, x1:x2].float() for x1, y1, x2, y2 in boxes.tolist())
        crops = torch.cat([F.interpolate(cut, first_side, mode="bilinear") for cut in cuts]).round()
        if first_side != side:
            crops = F.interpolate(crops, side, mode="bilinear", align_corners=True)
        return crops.permute(0, 2, 3, 1)

    def _run_waiting(self) -> None:
        calls = [self._waiting.pop(0)]
        while self._waiting and sum(len(pictures) for pictures, _ in calls) < self.batch:
            calls.append(self._waiting.pop(0))
        try:
            sizes = [len(pictures) for pictures, _ in calls]
            layers = [layer.float().split(sizes) for layer in self._trunk(torch.cat([p.float() for p, _ in calls]))]
        except Exception as error:
            for _, result in calls:
                result.set_exception(error)
            return
        for (_, result), layer2, layer3 in zip(calls, *layers, strict=True):
            result.set_result((layer2, layer3))
