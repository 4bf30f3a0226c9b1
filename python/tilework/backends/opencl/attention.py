"""Attention as one kernel that stores no scores. See `common/attention.cl`."""

from __future__ import annotations

from tilework.backends import layouts
from tilework.backends.interface import Locate, Primitive
from tilework.backends.opencl.attention_products import AttentionByProducts, attention_masks
from tilework.backends.opencl.output import Output
from tilework.backends.opencl.packing import in_aligned_rows
from tilework.backends.opencl.primitive import OpenClPrimitive, Target
from tilework.backends.opencl.stream import Arguments, Recording
from tilework.backends.opencl.structs import (
    TYPE_NAMES,
    Matrices,
    by_outer_axes,
    divisor,
    floats,
    ints,
    is_aligned,
)
from tilework.backends.region import Region
from tilework.graph import nodes
from tilework.graph.dataflow import Choice, Layout, Step
from tilework.graph.dims import Sizes
from tilework.graph.dtypes import BFLOAT16, FLOAT16, FLOAT32

# The kinds of device on which one kernel was measured to beat two products.
FUSED_ON = ("desktop_gpu",)
_LARGEST_HEAD = 128  # A work-item holds its share of a head in registers.


class Attentions:
    """The factory's entry, which stands for both forms."""

    def choose(self, step: Step, target: Target, nominal: Sizes) -> Choice:
        head = step.inputs[0].shape[-1], step.output.shape[-1]
        fits = all(isinstance(size, int) and 0 < size <= _LARGEST_HEAD for size in head)
        fuses = fits and target.stream.device.kind in FUSED_ON
        return (FusedAttention if fuses else AttentionByProducts).choose(step, target, nominal)

    def __call__(self, step: Step, target: Target) -> Primitive:
        by_products = step.chosen.method == "products"
        return (AttentionByProducts if by_products else FusedAttention)(step, target)


class FusedAttention(OpenClPrimitive[nodes.Attention]):
    @classmethod
    def choose(cls, step: Step, target: Target, nominal: Sizes) -> Choice:
        in_fp16 = all(x.storage == FLOAT16 for x in step.inputs[:3])
        if (in_fp16 or step.hints.fast_math) and target.chooser.has_mma:
            return Choice("attention fused mma", FLOAT16 if in_fp16 else BFLOAT16, "mma")
        return Choice("attention fused tiled", FLOAT32, "tiled")

    def __init__(self, step: Step, target: Target) -> None:
        super().__init__(step, target)
        self._form, self._dtype = step.chosen.method, step.chosen.precision
        self._on_tensor_cores = self._form == "mma"

    def layout(self) -> Layout:
        return layouts.attention(self.step)

    def record(self, recording: Recording, locate: Locate, sizes: Sizes) -> None:
        operands, out = [locate(x) for x in self.step.inputs], locate(self.step.output)
        *batches, queries, _ = out.shape
        keys, offset = operands[1].shape[-2], self.op.causal_offset
        visible = keys if offset is None else min(max(sizes[offset] + 1, -queries), keys)
        q, k, v = (self._readable(recording, x) for x in operands[:3])
        regions = [x.broadcast((*batches, *x.shape[-2:])) for x in (q, k, v)]
        regions += [x.broadcast((*batches, queries, keys)) for x in operands[3:]]
        for part in by_outer_axes([out, *regions], len(batches)):
            self._launch(recording, visible, *part)

    def _readable(self, recording: Recording, x: Region) -> Region:
        dtype, width = (self._dtype, 8) if self._on_tensor_cores else (x.dtype, 4)
        return in_aligned_rows(recording, Matrices(x), dtype, width).region

    def _launch(
        self,
        recording: Recording,
        visible: int,
        out: Region,
        q: Region,
        k: Region,
        v: Region,
        *masks: Region,
    ) -> None:
        mask, test, fill = attention_masks(self.op, masks)
        output, (keys, depth), columns = Output(out), k.shape[-2:], v.shape[-1]
        defines: dict[str, int | str] = {
            "GUARD": f"GUARD_{self.op.guard}",
            "HAS_MASK": mask is not None,
            "MASK_TYPE": TYPE_NAMES[(mask or out).dtype],
            "FILLS": self.op.fills,
            "FILL_TYPE": TYPE_NAMES[(fill or out).dtype],
        }
        if self._on_tensor_cores:
            defines |= {
                **output.defines(2),
                "B_TYPE": TYPE_NAMES[self._dtype],
                "DEPTH": _rounded_up(depth, 16),
                "COLUMNS": _rounded_up(columns, 16),
                "DENSE_MASK": mask is not None and is_aligned(mask, 2),
            }
        else:
            defines |= {**output.defines(4), "COLUMNS": _rounded_up(columns, 64)}
            for letter, x in zip("QKV", (q, k, v), strict=True):
                defines[f"{letter}_TYPE"] = TYPE_NAMES[x.dtype]

        # FP16 has no range to spare for its weights, and values too small to need any.
        headroom = 0 if self._dtype == FLOAT16 else -keys.bit_length()
        operands = [q, k, v, mask or out, test or out, fill or out]
        attention = ints(keys, depth, columns, visible) + floats(self.op.scale, headroom)
        attention += b"".join(bytes(Matrices(x)) for x in operands)
        name = f"attention_{self._form}"
        group = recording.group_for(name, defines)
        queries = group // (2 if self._on_tensor_cores else 4)  # Of a work-group.
        blocks = -(-out.shape[-2] // queries)
        arguments: Arguments = [*operands, attention, *output.arguments(), divisor(blocks)]
        items = output.matrices.batches * blocks * group
        recording.launch(name, defines, arguments, [items])


def _rounded_up(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple
