"""Compares a context with ONNX Runtime, which is fed the state by hand."""

import numpy as np

from tests.support.networks import onnxruntime_session
from tilework.runtime.program import Program


def count_plans(monkeypatch):
    """A list that gains each schedule that is made."""
    made, schedule = [], Program.schedule
    monkeypatch.setattr(Program, "schedule", lambda *x: made.append(schedule(*x)) or made[-1])
    return made


def state_rows(model):
    return [row for row in model.explain() if row.op == "state"]


def has_only_caches(model):
    return {(row.kernel, row.note) for row in state_rows(model)} == {("cache", "")}


class ByHand:
    """What a user of ONNX Runtime writes round a decoder."""

    def __init__(self, model):
        self.session, self.past, self.mask = onnxruntime_session(model, 1), {}, None
        self.inputs = {x.name: x for x in self.session.get_inputs()}

    def run(self, feed):
        batch, count = next(iter(feed.values())).shape[:2]
        known = np.ones((batch, 0), np.int64) if self.mask is None else self.mask
        self.mask = feed.get(
            "attention_mask", np.pad(known, ((0, 0), (0, count)), constant_values=1)
        )
        filled = {
            "attention_mask": self.mask,
            "position_ids": np.maximum(self.mask.cumsum(1) - 1, 0)[:, -count:],
            "cache_position": np.arange(self.mask.shape[1])[-count:],
            "use_cache_branch": np.array([bool(self.past)]),
        }
        for name, x in self.inputs.items():
            if name.startswith("past"):
                filled[name] = np.zeros((batch, x.shape[1], 0, x.shape[3]), np.float32)
        self.past |= {name: x for name, x in feed.items() if name.startswith("past")}
        whole = filled | self.past | feed
        names = [y.name for y in self.session.get_outputs()]
        results = self.session.run(names, {name: whole[name] for name in self.inputs})
        for name, y in zip(names, results, strict=True):
            if name.startswith("present") and y.size:
                self.past[name.replace("present", "past_key_values")] = y
        return results[0]


def follow(model, source, feeds, tolerance=2e-5, real_only=False):
    """Gives the context, after the same runs as ONNX Runtime's. Padding may be left uncompared."""
    context, theirs = model.context(), ByHand(source)
    for feed in feeds:
        got = next(iter(context.run(feed).values()))
        expected = theirs.run(feed)
        real = theirs.mask[:, -got.shape[1] :] > 0 if real_only else ...
        np.testing.assert_allclose(got[real], expected[real], tolerance, tolerance)
    return context
