"""A file that is sent to the app lives for as long as its request."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from fastapi import UploadFile

from pipelines.errors import USER_ERRORS

LONGEST_NAME = 60  # characters, of up to four bytes each


@contextmanager
def received(file: UploadFile) -> Iterator[Path]:
    """Under its own name, as far as that is a plain one. No error names the folder."""
    name = re.sub(r"[^\w .()-]", "_", file.filename or "")[-LONGEST_NAME:].strip(". ") or "file"
    with TemporaryDirectory() as folder:
        with (path := Path(folder, name)).open("wb") as copy:
            shutil.copyfileobj(file.file, copy)
        try:
            yield path
        except USER_ERRORS as error:
            raise type(error)(str(error).replace(str(path), name)) from None
