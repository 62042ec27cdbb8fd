"""Writing a file so that nobody ever sees half of it."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from csisurvey.errors import SurveyError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path with the same ending to write to. It takes the place of `path` only if the block succeeds."""
    partial = path.with_name(f".{path.stem[:100]}.partial-{secrets.token_hex(4)}{path.suffix}")
    try:
        yield partial
        with partial.open("r+b") as written:
            os.fsync(written.fileno())
        partial.replace(path)
    except OSError as error:
        raise SurveyError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        if partial.exists():
            partial.unlink()
