"""Scores a large array with Dask. The model is compiled once, and reaches each worker as a pickle.

python examples/batch_job.py net.onnx inputs.npy outputs.npy [--scheduler tcp://host:8786]
"""

from __future__ import annotations

import argparse
from typing import Any

import numpy as np
from distributed import Client, LocalCluster
from numpy.typing import NDArray

import tilework as tw


def score(client: Client, model: tw.Model, inputs: NDArray[Any], batch: int = 32) -> NDArray[Any]:
    """A worker packs the weights for its own CPU once, and its threads share them."""
    [shared] = client.scatter([model], broadcast=True, hash=False)
    batches = client.scatter(np.split(inputs, range(batch, len(inputs), batch)), hash=False)
    results = [client.submit(tw.Model.__call__, shared, rows) for rows in batches]
    return np.concatenate(client.gather(results))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("model", "inputs", "outputs"):
        parser.add_argument(name)
    parser.add_argument("--scheduler", help="default: a cluster on this machine")
    options = parser.parse_args()
    model = tw.compile(options.model, threads=1)  # Dask runs a task on each core.
    cluster = options.scheduler or LocalCluster(dashboard_address=None)
    with Client(cluster) as client:
        np.save(options.outputs, score(client, model, np.load(options.inputs)))


if __name__ == "__main__":
    main()
