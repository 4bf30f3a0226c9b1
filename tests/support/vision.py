"""A segmenter, a detector and a video classifier in the usual styles, with random weights."""

import torch
from torch import nn
from torch.nn import functional


def _block(inputs, outputs, size=3, stride=1, activation=nn.SiLU):
    convolution = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), activation())


class UNet(nn.Module):
    """Takes images of any size: each way up meets its skip connection in another manner."""

    def __init__(self, width=16, classes=5):
        super().__init__()
        widths = [width, 2 * width, 4 * width, 8 * width]
        self.down = nn.ModuleList(map(self._double, [3, *widths[:-1]], widths))
        self.up = nn.ModuleList(self._double(3 * w, w) for w in widths[-2::-1])
        self.head = nn.Conv2d(width, classes, 1)

    @staticmethod
    def _double(inputs, outputs):
        return nn.Sequential(
            _block(inputs, outputs, activation=nn.ReLU),
            nn.Conv2d(outputs, outputs, 3, padding=1),
            nn.GroupNorm(4, outputs) if outputs % 64 else nn.InstanceNorm2d(outputs, affine=True),
            nn.LeakyReLU(),
        )

    def forward(self, image):
        skips = [self.down[0](image)]
        for layer in self.down[1:]:
            skips.append(layer(functional.max_pool2d(skips[-1], 2)))
        x = skips.pop()
        for layer, mode in zip(self.up, ("bilinear", "bicubic", None), strict=True):
            skip = skips.pop()
            if mode:
                x = functional.interpolate(x, skip.shape[2:], mode=mode)
            else:
                x = functional.interpolate(x, scale_factor=2, mode="bilinear", align_corners=True)
                rows, columns = skip.shape[2] - x.shape[2], skip.shape[3] - x.shape[3]
                margins = [columns // 2, columns - columns // 2, rows // 2, rows - rows // 2]
                x = functional.pad(x, margins)
            x = layer(torch.cat([skip, x], 1))
        return self.head(x).log_softmax(1)


class _CrossStage(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        half = outputs // 2
        self.enter, self.leave = _block(inputs, outputs, 1), _block(3 * half, outputs, 1)
        self.inner = nn.Sequential(_block(half, half), _block(half, half))

    def forward(self, x):
        a, b = self.enter(x).chunk(2, 1)
        return self.leave(torch.cat([a, b, b + self.inner(b)], 1))


class _Suppress(torch.autograd.Function):
    """TorchScript's exporter reaches an ONNX operator through `symbolic`."""

    @staticmethod
    def forward(context, boxes, scores, *limits):
        return torch.zeros(2, 3, dtype=torch.int64)

    @staticmethod
    def symbolic(graph, *inputs):
        return graph.op("NonMaxSuppression", *inputs, center_point_box_i=1)


class Detector(nn.Module):
    """YOLO's plan: a pyramid, distributions over distances, and suppression in the graph."""

    BINS = 8

    def __init__(self, classes=4):
        super().__init__()
        self.classes = classes
        self.stem = nn.Sequential(_block(3, 16, 3, 2), _block(16, 32, 3, 2), _CrossStage(32, 32))
        self.fine = nn.Sequential(_block(32, 64, 3, 2), _CrossStage(64, 64))
        self.coarse = nn.Sequential(_block(64, 64, 3, 2), _CrossStage(64, 64))
        self.pooled, self.merged = _block(192, 64, 1), _CrossStage(128, 64)
        self.heads = nn.ModuleList(nn.Conv2d(64, 4 * self.BINS + classes, 1) for _ in range(2))

    def forward(self, image):
        fine = self.fine(self.stem(image))
        levels = [self.coarse(fine)]
        for _ in range(2):
            levels.append(functional.max_pool2d(levels[-1], 5, 1, 2))
        coarse = self.pooled(torch.cat(levels, 1))
        fine = self.merged(torch.cat([functional.interpolate(coarse, scale_factor=2), fine], 1))
        decoded = map(self._decode, self.heads, (fine, coarse), (8, 16))
        boxes, scores = torch.cat(list(decoded), 2).split([4, self.classes], 1)
        boxes = boxes.transpose(1, 2)

        inputs = boxes, scores, torch.tensor([20]), torch.tensor([0.45]), torch.tensor([0.6])
        if torch.jit.is_tracing():
            kept = _Suppress.apply(*inputs)
        else:
            count = scores.shape[2]  # Any dynamic size will do: the operator tells the real one.
            kept = torch.onnx.ops.symbolic(
                "NonMaxSuppression",
                inputs,
                {"center_point_box": 1},
                dtype=torch.int64,
                shape=(count, 3),
            )
        images, labels, places = kept.unbind(1)
        return boxes[images, places], scores[images, labels, places], kept

    def _decode(self, head, features, stride):
        batch, _, height, width = features.shape
        raw = head(features).flatten(2)
        shares = raw[:, : 4 * self.BINS].view(batch, 4, self.BINS, -1).transpose(2, 3).softmax(3)
        near, far = (shares @ torch.arange(self.BINS, dtype=torch.float32)).chunk(2, 1)
        axes = (torch.arange(size, dtype=torch.float32) + 0.5 for size in (height, width))
        rows, columns = torch.meshgrid(*axes, indexing="ij")
        centres = torch.stack([columns, rows]).view(1, 2, -1) + (far - near) / 2
        boxes = torch.cat([centres, near + far], 1) * stride
        return torch.cat([boxes, raw[:, 4 * self.BINS :].sigmoid()], 1)


def _block3d(inputs, outputs, size=(3, 3, 3), stride=1):
    convolution = nn.Conv3d(inputs, outputs, size, stride, [n // 2 for n in size], bias=False)
    nn.init.kaiming_normal_(convolution.weight)
    norm = nn.BatchNorm3d(outputs, momentum=1.0)
    nn.init.normal_(norm.bias, 0.2, 0.2)
    return nn.Sequential(convolution, norm)


class _Residual3d(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        stride = outputs // inputs
        first = _block3d(inputs, outputs, stride=stride)
        self.branch = nn.Sequential(first, nn.ReLU(), _block3d(outputs, outputs))
        self.shortcut = _block3d(inputs, outputs, (1, 1, 1), 2) if stride > 1 else nn.Identity()

    def forward(self, x):
        return functional.relu(self.branch(x) + self.shortcut(x))


def video_cnn(width=64, classes=400):
    """R3D-18's plan, for clips (batch, 3, 16, 112, 112) or of any other size. Its batch norms are
    calibrated so that the signal stays near 1."""
    torch.manual_seed(0)
    widths = [width * n for n in (1, 1, 1, 2, 2, 4, 4, 8, 8)]
    network = nn.Sequential(
        _block3d(3, width, (3, 7, 7), (1, 2, 2)),
        nn.ReLU(),
        *map(_Residual3d, widths, widths[1:]),
        nn.AdaptiveAvgPool3d(1),
        nn.Flatten(),
        nn.Linear(widths[-1], classes),
    )
    with torch.no_grad():
        network.train()(torch.randn(2, 3, 8, 48, 48))
    return network.eval()
