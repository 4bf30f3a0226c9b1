"""The method that "auto" picks for each layer of ResNet-50, against the best of all methods.

Layers are timed inside the network, where their weights come from memory as they really do.
"""

from collections import defaultdict

import tilework as tw
from benchmarks.contest import RESULTS, THREADS, Stopwatch
from benchmarks.engines import onnxruntime, photo
from resnet import resnet50
from tests.support.networks import relative_error

METHODS = ("auto", "gemm", "direct", "winograd")


def test_auto(benchmark, resnet50_onnx):
    graph, feed = resnet50(), photo()
    models = {method: tw.compile(graph, conv_method=method, threads=THREADS) for method in METHODS}
    expected = onnxruntime(resnet50_onnx, feed)()
    for method, model in models.items():
        assert relative_error(model(**feed), expected) < 1e-4, method
    best = defaultdict(dict)  # For each layer, the fastest row of each method.

    def one_round():
        for method, model in models.items():
            profile = model.profile(feed, runs=3)
            for row in (row for row in profile if row.op.startswith("conv2d")):
                rows = best[row.nodes[0]]
                rows[method] = min(rows.get(method, row), row, key=lambda r: r.seconds)
            Stopwatch.now += profile.seconds * (method == "auto")

    benchmark.pedantic(one_round, rounds=40)
    for layer, rows in best.items():
        ours = rows.pop("auto")
        rival = min(rows.values(), key=lambda row: row.seconds)
        if "1x1" not in ours.kernel or rival.seconds < ours.seconds / 1.05:
            case = f"{layer}: {ours.kernel.split(' fp')[0]}"
            row = {"case": case, "ours": ours.seconds, "gflops": ours.gflops}
            row |= {"peer": rival.kernel.split(" fp")[0], "theirs": rival.seconds}
            RESULTS["Auto against the best method (1x1 layers only if 5% behind)"].append(row)
    assert len(best) == 53
