"""The container: a ZIP archive of one JSON document and the NumPy arrays that it points to."""

import errno
import json
import math
import numbers
import os
import zipfile
from collections.abc import Callable, Collection, Mapping
from functools import cache, partial
from typing import Any, BinaryIO

import numpy as np
from numpy.lib import format as npy

from gpuclust.storage.atomic import AnyPath, written_whole

DOCUMENT = "model.json"

_NUMBER_KINDS = "biuf"
_ZIP_MAGIC = b"PK\x03\x04"
_PICKLE_MAGIC = b"\x80"

# What zipfile, json and NumPy raise for bytes that break their formats.
_FAULTS = (
    zipfile.BadZipFile,
    ValueError,
    KeyError,
    TypeError,
    EOFError,
    RuntimeError,
    OverflowError,
)


class ModelFileError(ValueError):
    """A file is damaged, comes from a later release, or holds no model."""


def damaged(path: AnyPath, cause: object) -> ModelFileError:
    return ModelFileError(
        f"{path} is damaged or incomplete ({cause}). Copy it again, or save the model again."
    )


def write_archive(path: AnyPath, document: dict[str, Any]) -> None:
    """Equal documents give equal bytes."""
    arrays: dict[int, tuple[str, np.ndarray]] = {}
    text = json.dumps(_encoded(document, "model", arrays), indent=1, allow_nan=False)
    with written_whole(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(_member(DOCUMENT), text)
        for name, array in arrays.values():
            with archive.open(_member(name), "w", force_zip64=True) as member:
                npy.write_array(member, array, allow_pickle=False)


def read_archive(path: AnyPath, admit: Callable[[Any], object] = bool) -> Any:
    """`admit` sees the bare JSON first, since a later format may store its arrays otherwise."""
    with open(path, "rb") as file:
        _require_archive(file, path)
        try:
            with zipfile.ZipFile(file) as archive:
                return _read_document(archive, path, admit, os.fstat(file.fileno()).st_size)
        except ModelFileError:
            raise
        except _FAULTS as error:
            raise damaged(path, error) from error
        except OSError as error:
            if error.errno != errno.EINVAL:
                raise
            raise damaged(path, "a part lies outside the file") from error


def _member(name: str) -> zipfile.ZipInfo:
    member = zipfile.ZipInfo(name)
    member.external_attr = 0o644 << 16
    return member


def _require_archive(file: BinaryIO, path: AnyPath) -> None:
    start = file.read(len(_ZIP_MAGIC))
    if start.startswith(_PICKLE_MAGIC):
        raise ModelFileError(
            f"{path} is a pickle, which can run code as it loads. If you trust it, open it with "
            "Python's pickle.load, and save the model with its save method."
        )
    if not _ZIP_MAGIC.startswith(start):
        raise ModelFileError(f"{path} is not a gpuclust model file.")


def _read_document(
    archive: zipfile.ZipFile, path: AnyPath, admit: Callable[[Any], object], size: int
) -> Any:
    if DOCUMENT not in archive.namelist():
        raise ModelFileError(f"{path} is not a gpuclust model file: it holds no {DOCUMENT}.")
    _require_held([archive.getinfo(DOCUMENT)], size, path)
    admit(json.loads(text := archive.read(DOCUMENT)))
    _require_held(archive.infolist(), size, path)
    if faulty := archive.testzip():
        raise damaged(path, f"the checksum of {faulty} is wrong")
    read_array = cache(partial(_read_array, archive))
    tags = {"$array": read_array, "$float": float, "$tuple": tuple, "$pairs": dict}

    def decoded(entries: dict[str, Any]) -> Any:
        tag = next(iter(entries), None)
        return tags[tag](entries[tag]) if tag in tags else entries  # type: ignore[operator]

    return json.loads(text, object_hook=decoded)


def _require_held(members: list[zipfile.ZipInfo], size: int, path: AnyPath) -> None:
    """So a model takes no more memory than its file is long."""
    if any(member.compress_type != zipfile.ZIP_STORED for member in members):
        raise damaged(path, "it has been compressed since it was saved")
    if (claimed := sum(max(one.file_size, one.compress_size) for one in members)) > size:
        raise damaged(path, f"its parts claim {claimed:,} bytes, and it has {size:,}")


def _read_array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    """NumPy makes room for the shape that a header claims before it reads any values."""
    with archive.open(name) as member:
        is_first_version = npy.read_magic(member) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
        shape, _, kind = read_header(member)
        held = archive.getinfo(name).file_size - member.tell()
        if kind.kind not in _NUMBER_KINDS:
            raise ValueError(f"{name} holds {kind}, and not numbers")
        if math.prod(shape) * kind.itemsize != held:
            raise ValueError(f"{name} claims a shape of {shape}, and holds {held:,} bytes")
        member.seek(0)
        array = npy.read_array(member, allow_pickle=False)
    return array.astype(array.dtype.newbyteorder("="), copy=False)


def _encoded(value: Any, name: str, arrays: dict[int, tuple[str, np.ndarray]]) -> Any:
    """Turn `value` into JSON's types. Its arrays go to `arrays`, each once."""
    match value:
        case np.generic():
            return _encoded(value.item(), name, arrays)
        case None | str() | bool() | int():
            return value
        case os.PathLike():
            return os.fspath(value)
        case numbers.Real():
            return float(value) if math.isfinite(value) else {"$float": str(float(value))}
        case np.ndarray() if value.dtype.kind in _NUMBER_KINDS:
            member, _ = arrays.setdefault(id(value), (f"arrays/{len(arrays)}.npy", value))
            return {"$array": member}
        case Mapping() if all(isinstance(key, str) and key[:1] != "$" for key in value):
            return {key: _encoded(entry, key, arrays) for key, entry in value.items()}
        case Mapping():
            return {"$pairs": [_encoded(list(pair), name, arrays) for pair in value.items()]}
        case tuple():
            return {"$tuple": _encoded(list(value), name, arrays)}
        case _ if hasattr(value, "__array__") and not isinstance(value, np.ndarray):
            return _encoded(np.asarray(value), name, arrays)
        case Collection():
            return [_encoded(entry, name, arrays) for entry in value]
    raise TypeError(
        f"A model file holds data and no code, so it cannot hold {name}={value!r}. "
        "Pickle this model instead."
    )
