"""Prints docs/operators.md, from the table of converters and ONNX's own schemas."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable

import onnx

from tilework.onnx.converters import BY_KIND, CONVERTERS
from tilework.onnx.definitions import OLDEST_OPSET, is_function
from tilework.onnx.folders import FOLDERS

OPSET = onnx.defs.onnx_opset_version()


def section(title: str, text: str, names: Iterable[str]) -> None:
    print(f"\n## {title}\n\n{textwrap.fill(text + ', '.join(sorted(names)) + '.', 100)}")


def main() -> None:
    print("# ONNX operators\n\nGenerated from the table of converters by `make docs`.")
    print(f"Opsets {OLDEST_OPSET} to {OPSET}; see [ONNX](onnx.md) for types and shapes.")
    for kind, table in BY_KIND.items():
        section(kind, "", table)
        notes: dict[str, list[str]] = {}
        for name, convert in sorted(table.items()):
            if convert.__doc__:
                notes.setdefault(convert.__doc__, []).append(name)
        if notes:
            print("\n| Operator | Limits |\n|---|---|")
            print("\n".join(f"| {', '.join(names)} | {note} |" for note, names in notes.items()))

    at_import = {*FOLDERS.keys() - CONVERTERS.keys(), "If"}
    others = {s.name for s in onnx.defs.get_all_schemas() if not s.domain} - {
        *CONVERTERS,
        *at_import,
    }
    functions = {name for name in others if is_function(name, OPSET)}
    section("Settled at import", "The condition of If must be known by then: ", at_import)
    section(
        "Functions",
        "These are expanded by ONNX's definition, and load if all that it uses does: ",
        functions,
    )
    section("Not supported", "", others - functions)


if __name__ == "__main__":
    main()
