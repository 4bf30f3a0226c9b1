"""Prints docs/operators.md, from the table of converters and ONNX's own schemas."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable

import onnx

from tilework.onnx.call import OperatorId
from tilework.onnx.converters import BY_KIND, CONVERTERS, FOLDING, by_operator
from tilework.onnx.definitions import OLDEST_OPSET, is_function

OPSET = onnx.defs.onnx_opset_version()


def section(title: str, text: str, operators: Iterable[OperatorId]) -> None:
    names = map(str, operators)
    print(f"\n## {title}\n\n{textwrap.fill(text + ', '.join(sorted(names)) + '.', 100)}")


def main() -> None:
    print("# ONNX operators\n\nGenerated from the table of converters by `make docs`.")
    print(f"Opsets {OLDEST_OPSET} to {OPSET}; see [ONNX](onnx.md) for types and shapes.")
    for kind, table in BY_KIND.items():
        converters = by_operator(table)
        section(kind, "", converters)
        notes: dict[str, list[str]] = {}
        for operator, convert in sorted(converters.items()):
            if convert.__doc__:
                notes.setdefault(convert.__doc__, []).append(str(operator))
        if notes:
            print("\n| Operator | Limits |\n|---|---|")
            print("\n".join(f"| {', '.join(names)} | {note} |" for note, names in notes.items()))

    at_import = FOLDING.keys() - CONVERTERS.keys()
    standard = {OperatorId("", s.name) for s in onnx.defs.get_all_schemas() if not s.domain}
    others = standard - {*CONVERTERS, *at_import}
    functions = {operator for operator in others if is_function(operator, OPSET)}
    section("Settled at import", "", at_import)
    section(
        "Functions",
        "These are expanded by ONNX's definition, and load if all that it uses does: ",
        functions,
    )
    section("Not supported", "", others - functions)


if __name__ == "__main__":
    main()
