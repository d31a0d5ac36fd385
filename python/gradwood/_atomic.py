"""Writing a file so that it appears whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from gradwood._types import FilePath


@contextmanager
def replacing(path: FilePath) -> Iterator[BinaryIO]:
    """A failure leaves any earlier file at that path as it was.

    Otherwise it ends as writing in place would: with the file's owner, rights and other names."""
    if _is_stream(Path(path)):
        with Path(path).open("ab") as stream:
            yield stream
        return
    target = Path(path).resolve()
    draft = target.with_name(f".gradwood-{os.urandom(8).hex()}.tmp")
    try:
        if target.exists():
            os.close(os.open(target, os.O_WRONLY))
            if not _may_take_its_place(draft, target):
                with tempfile.TemporaryFile() as whole:
                    yield whole
                    _copy_into(whole, target)
                return
        with draft.open("ab") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        if error.errno is None or error.filename not in (None, str(draft), str(target)):
            raise
        raise type(error)(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        if draft.exists():
            draft.unlink()


def _is_stream(path: Path) -> bool:
    """Such as /dev/stdout, which the shell may have opened on a file to add to."""
    folder = path.parent.resolve()
    is_descriptor = folder == Path("/dev") or (
        folder.name == "fd" and folder.parts[1] in ("dev", "proc")
    )
    return is_descriptor or path.is_char_device() or path.is_fifo()


def _may_take_its_place(draft: Path, target: Path) -> bool:
    """Makes the draft, and gives it all that the target has but its contents."""
    old = target.stat()
    try:
        draft.touch(0o600, exist_ok=False)
        if (draft.stat().st_uid, draft.stat().st_gid) != (old.st_uid, old.st_gid):
            shutil.chown(draft, old.st_uid, old.st_gid)
        shutil.copystat(target, draft)
    except PermissionError:
        return False
    return old.st_nlink == 1


def _copy_into(source: BinaryIO, target: Path) -> None:
    size = source.tell()
    source.seek(0)
    with target.open("r+b") as file:
        shutil.copyfileobj(source, file)
        file.truncate(size)
