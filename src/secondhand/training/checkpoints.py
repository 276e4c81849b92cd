"""Checkpoints. Replay's rows are written once, in pieces that the checkpoints share."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from secondhand.files.atomic import PARTIAL_SUFFIX
from secondhand.files.stored import Arrays, DamagedFileError, Format
from secondhand.replay.replay import OWN
from secondhand.replay.store import Store

logger = logging.getLogger(__name__)

STATE = Format("checkpoint", 1)
ROWS = Format("replay rows", 1)

Piece = tuple[int, int]
"""The id of its first row, and one past that of its last."""


class Checkpoints:
    """The latest two are kept, so that damage to one costs only the steps between them."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._pieces: list[Piece] = []
        self._files: set[Path] = set()  # of the latest checkpoint

    def save(self, step: int, header: dict[str, Any], arrays: Arrays, store: Store) -> None:
        written, oldest = int(store.written[OWN]), int(store.oldest(OWN))
        pieces = [piece for piece in self._pieces if piece[1] > oldest]
        # A piece overlaps the one before by a row: the head, which then had no action yet.
        first = max(pieces[-1][1] - 1, oldest) if pieces else oldest
        if written > first + 1:
            pieces.append((first, written))
            ROWS.save(self._piece_path(pieces[-1]), {}, store.rows(OWN, first))
        path = self._folder / f"step-{step:012d}.safetensors"
        STATE.save(path, header | {"pieces": pieces}, arrays)

        files = {path, *map(self._piece_path, pieces)}
        if files != self._files:
            for stale in self._ours() - files - self._files:
                stale.unlink()
        self._pieces, self._files = pieces, files

    def load(self, store: Store) -> tuple[dict[str, Any], Arrays] | None:
        """The newest whole checkpoint, with its rows put in `store`. None if none was ever made."""
        damage = None
        for path in sorted(self._folder.glob("step-*.safetensors"), reverse=True):
            try:
                header, arrays = STATE.load(path)
                pieces = [(first, end) for first, end in header["pieces"]]
                for first, rows in self._rows(pieces):
                    store.extend(OWN, first, rows)
            except DamagedFileError as error:
                damage = error
                continue
            if damage:
                logger.warning("%s Going back to the checkpoint before.", damage)
            store.mark_episodes(OWN)
            self._pieces, self._files = pieces, {path, *map(self._piece_path, pieces)}
            return header, arrays
        if damage:
            raise DamagedFileError(
                f"{damage} No whole checkpoint is left. Restore that file, or delete "
                f"{self._folder} to repeat the run from its start."
            )
        return None

    def _rows(self, pieces: list[Piece]) -> Iterator[tuple[int, Arrays]]:
        for piece in pieces:
            yield piece[0], ROWS.load(self._piece_path(piece))[1]

    def _piece_path(self, piece: Piece) -> Path:
        return self._folder / f"rows-{piece[0]:012d}-{piece[1]:012d}.safetensors"

    def _ours(self) -> set[Path]:
        patterns = ("step-*.safetensors", "rows-*.safetensors", f".*{PARTIAL_SUFFIX}")
        return {path for pattern in patterns for path in self._folder.glob(pattern)}
