"""Files that are either whole or absent, whenever the program is stopped."""

import os
import uuid
from pathlib import Path

from bfcheck.support.errors import InputError


def write_atomically(path: Path, content: bytes) -> None:
    """Write beside `path`, and then rename over it."""
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {str(path)!r}: {error.strerror}. Choose another place.") from None
    finally:
        if partial.exists():
            partial.unlink()
