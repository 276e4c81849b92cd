"""Checkpoints. Replay's rows are written once, in pieces that the checkpoints share."""

import logging
import re
from pathlib import Path
from typing import Any

import numpy as np

from secondhand.files.atomic import PARTIAL_SUFFIX
from secondhand.files.stored import Arrays, DamagedFileError, Format
from secondhand.replay.store import OWN, Store

logger = logging.getLogger(__name__)

STATE = Format("checkpoint", 3)
ROWS = Format("replay rows", 3)  # 1 had a single lane and no bytes to compress; 2 had no frames
# Before 3, an actor or a critic was its layers alone.
BARE_LAYER = re.compile(r"^(learner/.*)(/\d+/(?:weight|bias))$")

Piece = np.ndarray
"""For each of the agent's lanes, the id of its first row; then, one past that of its last."""


class Checkpoints:
    """The latest two are kept, so that damage to one costs only the steps between them."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._pieces: list[Piece] = []
        self._files: set[Path] = set()  # of the latest checkpoint

    def save(self, step: int, header: dict[str, Any], arrays: Arrays, store: Store | None) -> None:
        pieces = self._save_new_rows(store) if store else []
        path = self._folder / f"step-{step:012d}.safetensors"
        STATE.save(path, header | {"pieces": [piece.tolist() for piece in pieces]}, arrays)

        files = {path, *map(self._piece_path, pieces)}
        if files != self._files:
            for stale in self._ours() - files - self._files:
                stale.unlink()
        self._pieces, self._files = pieces, files

    def load(self, store: Store | None) -> tuple[dict[str, Any], Arrays] | None:
        """The newest whole checkpoint, with its rows put in `store`. None if none was ever made."""
        damage = None
        for path in sorted(self._folder.glob("step-*.safetensors"), reverse=True):
            try:
                header, arrays = STATE.load(path)
                if header["version"] < 3 and "learner/networks/actor/0/bias" in arrays:
                    arrays = {BARE_LAYER.sub(r"\1/layers\2", name): arrays[name] for name in arrays}
                pieces = [np.reshape(piece, (2, -1)) for piece in header["pieces"]]
                if store:
                    for piece in pieces:
                        _load_rows(self._piece_path(piece), piece, store)
            except DamagedFileError as error:
                damage = error
                continue
            if damage:
                logger.warning("%s Going back to the checkpoint before.", damage)
            if store:
                for lane in range(OWN, len(store.sizes)):
                    store.mark_episodes(lane)
            self._pieces, self._files = pieces, {path, *map(self._piece_path, pieces)}
            return header, arrays
        if damage:
            raise DamagedFileError(
                f"{damage} No whole checkpoint is left. Restore that file, or delete "
                f"{self._folder} to repeat the run from its start."
            )
        return None

    def _save_new_rows(self, store: Store) -> list[Piece]:
        """Returns every piece that is still needed."""
        lanes = np.arange(OWN, len(store.sizes))
        written, oldest = store.written[lanes], store.oldest(lanes)
        pieces = [piece for piece in self._pieces if (piece[1] > oldest).any()]
        # A piece overlaps the one before by a row: the head, which then had no action yet.
        first = np.maximum(pieces[-1][1] - 1, oldest) if pieces else oldest
        if (written > first + 1).any():
            pieces.append(np.array([first, written]))
            _save_rows(self._piece_path(pieces[-1]), [*map(store.rows, lanes.tolist(), first)])
        return pieces

    def _piece_path(self, piece: Piece) -> Path:
        return self._folder / f"rows-{piece[0].sum():012d}-{piece[1].sum():012d}.safetensors"

    def _ours(self) -> set[Path]:
        patterns = ("step-*.safetensors", "rows-*.safetensors", f".*{PARTIAL_SUFFIX}")
        return {path for pattern in patterns for path in self._folder.glob(pattern)}


def _save_rows(path: Path, lanes: list[Arrays]) -> None:
    rows = {name: np.concatenate([lane[name] for lane in lanes]) for name in lanes[0]}
    for name in [name for name in rows if rows[name].dtype == np.uint8]:
        import pyarrow

        packed = pyarrow.compress(rows.pop(name), "zstd", asbytes=True)  # tens of times smaller
        rows["screens" if name == "observation" else name] = np.frombuffer(packed, np.uint8)
    ROWS.save(path, {}, rows)


def _load_rows(path: Path, piece: Piece, store: Store) -> None:
    rows, counts = ROWS.load(path)[1], piece[1] - piece[0]
    widths = (
        {f"frames/{key}": size for key, size in store.frames.sizes.items()} if store.frames else {}
    )
    if "screens" in rows:
        rows["observation"], widths["observation"] = rows.pop("screens"), store.observation.shape[1]
    for name, width in widths.items():
        import pyarrow

        unpacked = pyarrow.decompress(rows[name], counts.sum() * width, "zstd")
        rows[name] = np.frombuffer(unpacked, np.uint8).reshape(-1, width)
    for index, (first, count, end) in enumerate(
        zip(piece[0], counts, counts.cumsum(), strict=True)
    ):
        store.extend(OWN + index, first, {name: rows[name][end - count : end] for name in rows})
