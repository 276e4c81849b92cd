"""The one container for what we store: named arrays and a JSON header, in safetensors.

Every file says what it is and in which version, and carries a checksum, so a damaged file or
one from a newer release is refused instead of misread.
"""

import json
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from secondhand.errors import InputError
from secondhand.files.atomic import write_bytes

Arrays = dict[str, np.ndarray]


class DamagedFileError(InputError):
    """A stored file is missing, cut short or altered."""


@dataclass(frozen=True)
class Format:
    """A kind of stored file, and the version of it that this release writes."""

    kind: str
    version: int

    def stamp(self) -> dict[str, Any]:
        return {"format": self.kind, "version": self.version}

    def check(self, header: Mapping[str, Any], path: Path) -> None:
        if header.get("format") != self.kind:
            found = f": it holds a {header['format']}" if "format" in header else ""
            raise InputError(f"{path} is not a secondhand {self.kind} file{found}.")
        if header.get("version") not in range(1, self.version + 1):
            raise InputError(
                f"{path} has {self.kind} format {header.get('version')}, and this release reads up "
                f"to {self.version}. Upgrade secondhand."
            )

    def save(self, path: Path, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> None:
        contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
        text = json.dumps({**self.stamp(), **header})
        # One entry, because safetensors orders several at random and equal runs would differ.
        metadata = {"secondhand": f"{_checksum(text, contiguous)} {text}"}
        write_bytes(path, safetensors.numpy.save(contiguous, metadata))

    def load(self, path: Path) -> tuple[dict[str, Any], Arrays]:
        header, arrays = read(path)
        self.check(header, path)
        return header, arrays


def read(path: Path) -> tuple[dict[str, Any], Arrays]:
    """The header and arrays of a stored file of any kind; `header["format"]` names the kind."""
    try:
        with safetensors.safe_open(path, framework="numpy") as file:
            metadata = file.metadata() or {}
            arrays = {name: file.get_tensor(name) for name in file.offset_keys()}
    except (OSError, safetensors.SafetensorError) as error:
        raise DamagedFileError(f"{path} is damaged or is not a secondhand file: {error}") from error
    checksum, _, text = metadata.get("secondhand", "").partition(" ")
    if checksum != _checksum(text, arrays):
        raise DamagedFileError(f"{path} is damaged or is not a secondhand file: bad checksum.")
    return json.loads(text), arrays


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    write_bytes(path, (json.dumps(content, indent=2) + "\n").encode())


def read_json(path: Path) -> list[dict[str, Any]]:
    """The object in a .json file, or those in a .jsonl file."""
    try:
        text = path.read_text(encoding="utf-8")
        objects = [*map(json.loads, text.splitlines() if path.suffix == ".jsonl" else [text])]
        if not all(isinstance(item, dict) for item in objects):
            raise ValueError("it holds something other than JSON objects")
    except ValueError as error:
        raise DamagedFileError(f"{path} is damaged: {error}") from error
    return objects


def _checksum(text: str, arrays: Arrays) -> str:
    checksum = zlib.crc32(text.encode())
    for name, array in sorted(arrays.items()):
        checksum = zlib.crc32(f"{name} {array.dtype} {array.shape}".encode(), checksum)
        checksum = zlib.crc32(array.reshape(-1).view(np.uint8).data, checksum)
    return f"{checksum:08x}"


def nested(prefix: str, arrays: Mapping[str, np.ndarray]) -> Arrays:
    """The arrays of one part, named so that they can share a file with others."""
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def within(prefix: str, arrays: Arrays) -> Arrays:
    """The inverse of `nested`."""
    start = f"{prefix}/"
    return {name[len(start) :]: array for name, array in arrays.items() if name.startswith(start)}
