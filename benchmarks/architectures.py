"""Well-known networks in PyTorch, with random weights that keep the signal near 1."""

import torch
import transformers as hf
from torch import nn

from tests.support.networks import calibrated


def efficientnet_b0():
    sizes = dict(width_coefficient=1.0, depth_coefficient=1.0, image_size=224, hidden_dim=1280)
    network = hf.EfficientNetForImageClassification(hf.EfficientNetConfig(num_labels=1000, **sizes))
    network.efficientnet.pooler = nn.AdaptiveAvgPool2d(1)
    for module in network.modules():
        if isinstance(module, nn.BatchNorm2d):
            nn.init.ones_(module.weight)
    # As in a trained one, a branch adds little to its shortcut. Otherwise errors grow with depth.
    for block in network.efficientnet.encoder.blocks:
        if block.projection.apply_dropout:
            block.projection.project_bn.weight.data *= 0.25
    return calibrated(network)


def convnext_t():
    # The usual first scale of 1e-6 would hide every block's error.
    config = hf.ConvNextConfig(num_labels=1000, layer_scale_init_value=0.25)
    return hf.ConvNextForImageClassification(config)


def swin_t():
    return hf.SwinForImageClassification(hf.SwinConfig(num_labels=1000))


def regnet_y():
    """RegNetY-800MF, whose groups have 16 channels."""
    sizes = dict(hidden_sizes=[64, 128, 320, 768], depths=[1, 3, 8, 2], groups_width=16)
    network = hf.RegNetForImageClassification(hf.RegNetConfig(num_labels=1000, **sizes))
    for name, scale in network.named_parameters():
        if name.endswith("layer.3.normalization.weight"):
            scale.data *= 0.25
    return calibrated(network)


def _conv(inputs, outputs, size=1, stride=1, groups=1, activation=nn.SiLU):
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, size // 2, groups=groups, bias=False),
        nn.BatchNorm2d(outputs),
        activation(),
    )


class _Residual(nn.Sequential):
    def __init__(self, *layers):
        super().__init__(*layers)
        self[-1][1].weight.data *= 0.25

    def forward(self, x):
        return x + super().forward(x)


class _Excitation(nn.Sequential):
    def __init__(self, channels):
        squeezed = (channels // 4 + 7) // 8 * 8
        down, up = nn.Conv2d(channels, squeezed, 1), nn.Conv2d(squeezed, channels, 1)
        super().__init__(nn.AdaptiveAvgPool2d(1), down, nn.ReLU(), up, nn.Hardsigmoid())

    def forward(self, x):
        return x * super().forward(x)


def mobilenet_v3():
    """The large one."""
    blocks = [  # The filter, the expanded and the output's channels, the stride, and excitation.
        *[(3, 16, 16, 1, 0), (3, 64, 24, 2, 0), (3, 72, 24, 1, 0), (5, 72, 40, 2, 1)],
        *[(5, 120, 40, 1, 1), (5, 120, 40, 1, 1), (3, 240, 80, 2, 0), (3, 200, 80, 1, 0)],
        *[(3, 184, 80, 1, 0), (3, 184, 80, 1, 0), (3, 480, 112, 1, 1), (3, 672, 112, 1, 1)],
        *[(5, 672, 160, 2, 1), (5, 960, 160, 1, 1), (5, 960, 160, 1, 1)],
    ]
    layers, inputs = [_conv(3, 16, 3, 2, activation=nn.Hardswish)], 16
    for number, (size, wide, outputs, stride, excites) in enumerate(blocks):
        activation = nn.ReLU if number < 6 else nn.Hardswish
        block = [_conv(inputs, wide, activation=activation)] if wide != inputs else []
        block.append(_conv(wide, wide, size, stride, wide, activation))
        block += [_Excitation(wide)] if excites else []
        block.append(_conv(wide, outputs, activation=nn.Identity))
        layers.append((_Residual if (stride, inputs) == (1, outputs) else nn.Sequential)(*block))
        inputs = outputs
    layers += [_conv(160, 960, activation=nn.Hardswish), nn.AdaptiveAvgPool2d(1), nn.Flatten()]
    layers += [nn.Linear(960, 1280), nn.Hardswish(), nn.Linear(1280, 1000)]
    return calibrated(nn.Sequential(*layers))


class _CrossStage(nn.Module):
    def __init__(self, inputs, outputs, count=1, kind=nn.Sequential):
        super().__init__()
        half = outputs // 2
        self.first, self.last = _conv(inputs, outputs), _conv((2 + count) * half, outputs)
        pairs = ((_conv(half, half, 3), _conv(half, half, 3)) for _ in range(count))
        self.blocks = nn.ModuleList(kind(*pair) for pair in pairs)

    def forward(self, x):
        parts = list(self.first(x).chunk(2, 1))
        for block in self.blocks:
            parts.append(block(parts[-1]))
        return self.last(torch.cat(parts, 1))


class _PoolPyramid(nn.Module):
    def __init__(self, channels):
        super().__init__()
        self.first, self.last = _conv(channels, channels // 2), _conv(2 * channels, channels)

    def forward(self, x):
        parts = [self.first(x)]
        for _ in range(3):
            parts.append(nn.functional.max_pool2d(parts[-1], 5, 1, 2))
        return self.last(torch.cat(parts, 1))


class _Detector(nn.Module):
    BINS, CLASSES = 16, 80

    def __init__(self):
        super().__init__()

        def stage(width, count):
            return _conv(width // 2, width, 3, 2), _CrossStage(width, width, count, _Residual)

        def head(inputs, width):
            first, second = _conv(inputs, width, 3), _conv(width, width, 3)
            return nn.Sequential(first, second, nn.Conv2d(width, width, 1))

        self.fine = nn.Sequential(_conv(3, 16, 3, 2), *stage(32, 1), *stage(64, 2))
        self.middle = nn.Sequential(*stage(128, 2))
        self.coarse = nn.Sequential(*stage(256, 1), _PoolPyramid(256))
        sizes = (384, 128), (192, 64), (192, 128), (384, 256)
        self.mixers = nn.ModuleList(_CrossStage(*pair) for pair in sizes)
        self.down = nn.ModuleList(_conv(width, width, 3, 2) for width in (64, 128))
        self.boxes = nn.ModuleList(head(width, 4 * self.BINS) for width in (64, 128, 256))
        self.classes = nn.ModuleList(head(width, self.CLASSES) for width in (64, 128, 256))
        self.expectation = nn.Conv2d(self.BINS, 1, 1, bias=False)

    def forward(self, image):
        def mixed(number, *parts):
            return self.mixers[number](torch.cat(parts, 1))

        up = nn.Upsample(scale_factor=2)
        coarse = self.coarse(middle := self.middle(fine := self.fine(image)))
        middle = mixed(0, up(coarse), middle)
        fine = mixed(1, up(middle), fine)
        middle = mixed(2, self.down[0](fine), middle)
        coarse = mixed(3, self.down[1](middle), coarse)
        levels = zip(self.boxes, self.classes, (fine, middle, coarse), strict=True)
        found = torch.cat([torch.cat([b(x), c(x)], 1).flatten(2) for b, c, x in levels], 2)
        bins, classes = found.split([4 * self.BINS, self.CLASSES], 1)
        bins = bins.unflatten(1, (4, self.BINS)).transpose(1, 2).softmax(1)
        before, after = self.expectation(bins).flatten(1, 2).chunk(2, 1)
        return torch.cat([(after - before) / 2, after + before, classes.sigmoid()], 1)


def detector():
    """With the layers of YOLOv8n."""
    return calibrated(_Detector())


class _UNet(nn.Module):
    def __init__(self, inputs, width, levels):
        super().__init__()

        def twice(channels):
            sizes = (channels, width), (width, width)
            return nn.Sequential(*(_conv(*pair, 3, activation=nn.ReLU) for pair in sizes))

        self.before, self.inner = twice(inputs), None
        if levels:
            lower, up = (
                _UNet(width, 2 * width, levels - 1),
                nn.ConvTranspose2d(2 * width, width, 2, 2),
            )
            self.inner, self.after = nn.Sequential(nn.MaxPool2d(2), lower, up), twice(2 * width)

    def forward(self, x):
        x = self.before(x)
        return self.after(torch.cat([x, self.inner(x)], 1)) if self.inner else x


def unet():
    """From 32 to 512 channels."""
    return calibrated(nn.Sequential(_UNet(3, 32, 4), nn.Conv2d(32, 2, 1)))


class _Upscaler(nn.Module):
    def __init__(self):
        super().__init__()
        layers = []
        for inputs in [3] + [64] * 16:
            layers += [nn.Conv2d(inputs, 64, 3, padding=1), nn.PReLU(64)]
        self.detail = nn.Sequential(*layers, nn.Conv2d(64, 48, 3, padding=1), nn.PixelShuffle(4))

    def forward(self, image):
        return self.detail(image) + nn.functional.interpolate(image, scale_factor=4)


def super_resolution():
    """With the layers of Real-ESRGAN's compact network, which enlarges fourfold."""
    return calibrated(_Upscaler())
