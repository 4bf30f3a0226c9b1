"""Replaces files whole or not at all."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a draft to write. It takes the place of the file, or of what that links to. Files that
    are written beside the draft move with it, and first."""
    target = path.resolve()
    with tempfile.TemporaryDirectory(prefix=".tilework", dir=target.parent) as folder:
        yield (draft := Path(folder, target.name))
        for companion in set(Path(folder).iterdir()) - {draft}:
            companion.replace(target.with_name(companion.name))
        draft.replace(target)
