"""VideoPatchCore step by step, with no shortcut and nothing imported from the package."""

import cv2
import numpy as np
import timm
import torch
import torch.nn.functional as F


class Encoder:
    """The whole network in float32, with layer2 and layer3 tapped on the way."""

    def __init__(self, name, device="cpu"):
        self.network = timm.create_model(name, pretrained=True).eval().to(device)
        self.device = device
        self.clip = "clip" in name
        self.taps = {}
        modules = dict(self.network.named_modules())
        for info in self.network.feature_info:
            modules[info["module"]].register_forward_hook(
                lambda module, inputs, output, stride=info["reduction"]: self.taps.update({stride: output})
            )

    @torch.no_grad()
    def __call__(self, rgb):
        """(n, 3, 224, 224), from 0 to 255."""
        rgb = rgb.to(self.device)
        if self.clip:
            self.network(rgb.flip(1) / 127.5 - 1)
        else:
            mean, std = (rgb.new_tensor(self.network.pretrained_cfg[k])[:, None, None] for k in ("mean", "std"))
            self.network((rgb / 255 - mean) / std)
        return self.taps[8], self.taps[16]


def square(box, margin, width, height):
    x1, y1, x2, y2 = map(float, box)
    grow_x, grow_y = margin * (x2 - x1), margin * (y2 - y1)
    x1, y1, x2, y2 = x1 - grow_x, y1 - grow_y, x2 + grow_x, y2 + grow_y
    half, x, y = max(x2 - x1, y2 - y1) / 2, (x1 + x2) / 2, (y1 + y2) / 2
    return int(max(x - half, 0)), int(max(y - half, 0)), int(min(x + half, width)), int(min(y + half, height))


def resized(pictures, side=224):
    batch = torch.from_numpy(np.stack([cv2.resize(picture, (side, side)) for picture in pictures]))
    batch = batch.permute(0, 3, 1, 2).float().contiguous()
    return batch if side == 224 else F.interpolate(batch, 224, mode="bilinear", align_corners=True)


def pooled(layer2, layer3, side):
    return torch.cat([F.adaptive_avg_pool2d(F.avg_pool2d(layer, 3, 1), side) for layer in (layer2, layer3)], 1)


def local_feature(layer2, layer3, channels):
    """One object's maps over d frames to (c', d, 28, 28)."""
    maps = pooled(layer2, layer3, 28)
    runs = maps.reshape(len(maps), channels, -1, 28, 28)
    return runs.mean(2).permute(1, 0, 2, 3)


def spatial_patches(lf):
    return F.avg_pool2d(lf.mean(1) + lf.amax(1), 4, 4).flatten(1).T


def temporal_patches(lf, memorize):
    change = lf[:, 1:] - lf[:, :-1]
    return (change.mean((2, 3)) if memorize else change.amax((2, 3))).T


def highlevel_patches(layer2, layer3):
    maps = pooled(layer2, layer3, 14)
    gf = (maps.mean((2, 3)) + maps.amax((2, 3))).T
    frames = gf.shape[1]
    once = F.max_pool1d(gf, 2, 1)
    twice = F.max_pool1d(once, 2, 1)
    return (gf + F.adaptive_max_pool1d(once + F.adaptive_max_pool1d(twice, frames - 1), frames)).T


def clip_patches(encoder, frames, boxes, *, memorize, margin=0.2, channels=64, crop=224):
    """For each memory, a list of patch tables: one for each object, or one for the clip."""
    height, width = frames[0].shape[:2]
    patches = {"spatial": [], "temporal": [], "highlevel": [highlevel_patches(*encoder(resized(frames)))]}
    for box in boxes:
        x1, y1, x2, y2 = square(box, margin, width, height)
        lf = local_feature(*encoder(resized([frame[y1:y2, x1:x2] for frame in frames], crop)), channels)
        patches["spatial"].append(spatial_patches(lf))
        patches["temporal"].append(temporal_patches(lf, memorize))
    return patches


def coreset(points, count):
    chosen = [0]
    distances = torch.full((len(points),), torch.inf, device=points.device)
    for _ in range(count - 1):
        distances = torch.minimum(distances, torch.linalg.norm(points - points[chosen[-1]], dim=1))
        chosen.append(int(distances.argmax()))
    return chosen


def distance(tables, memory):
    return max((float(torch.cdist(table, memory).amin(1).max()) for table in tables), default=0.0)
