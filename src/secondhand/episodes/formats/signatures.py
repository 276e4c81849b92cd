"""Telling what a file is from its first bytes."""

from pathlib import Path

from secondhand.errors import InputError

_HDF5 = b"\x89HDF\r\n\x1a\n"
_HDF5_OFFSETS = (0, 512, 1024, 2048)  # the format allows a header of the user's before its own
_READABLE = {b"PK\x03\x04": "zip", b"PK\x05\x06": "zip", b"PAR1": "parquet"}
_PICKLE = "is a pickle, which could run code. Save its arrays with numpy.savez"
_UNREADABLE = {
    **{bytes([0x80, protocol]): _PICKLE for protocol in range(2, 6)},
    b"\x93NUMPY": "holds one array. Save observations and actions together with numpy.savez",
    b"\xff\xd8\xff": "is a picture, with no actions",
    b"\x89PNG": "is a picture, with no actions",
    b"version https://git-lfs": "is a Git LFS pointer, not the data. Fetch it with `git lfs pull`",
}


def binary_kind(path: Path) -> str | None:
    """One of "hdf5", "zip" and "parquet", or None for anything else."""
    head = _head(path)
    if any(head.startswith(_HDF5, offset) for offset in _HDF5_OFFSETS):
        return "hdf5"
    return next((kind for magic, kind in _READABLE.items() if head.startswith(magic)), None)


def refuse_impostor(path: Path) -> None:
    """Refuse a file that is empty, or that is known to hold something else."""
    head = _head(path)
    if not head:
        raise InputError(f"{path} is empty.")
    if head.startswith(b"ftyp", 4):
        raise InputError(f"{path} is a video, with no actions.")
    for magic, complaint in _UNREADABLE.items():
        if head.startswith(magic):
            raise InputError(f"{path} {complaint}.")


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_HDF5_OFFSETS[-1] + len(_HDF5))
