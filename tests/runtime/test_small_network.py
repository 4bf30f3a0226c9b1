"""A whole network on each ISA."""

import pytest

import tilework as tw
from tests.support.harness import matrix_rows
from tests.support.networks import relative_error
from tests.support.small_network import small_network
from tilework.backends.cpu.machine import Machine


@pytest.mark.parametrize(
    ("options", "tolerance"),
    [({}, 1e-5), ({"fast_math": True}, 2e-2), ({"precision": "float16"}, 3e-3)],
    ids=["fp32", "fast-math", "fp16"],
)
def test_small_network(isa, options, tolerance):
    g, image, expected = small_network()
    model = tw.compile(g, **options)
    assert relative_error(model(image), expected) < tolerance
    assert isa == "scalar" or not any("scalar" in row.kernel for row in model.explain())
    if options.get("fast_math") and Machine(1).multiplies_bfloat16:
        assert {row.storage for row in matrix_rows(model)[:-2]} == {"bfloat16"}
        assert f"bf16 {isa}" in matrix_rows(model)[1].kernel
