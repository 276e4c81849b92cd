"""Relevance judgements in LETOR (SVMlight) form, with `qid:` or a `.query` file beside it."""

import io
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from secondhand.errors import InputError
from secondhand.files.tables import read_lines

MOST_FEATURES = 1000
_LINE = re.compile(
    rb"(\s*#.*\n)*\s*[-+.\d]+[ \t]+(qid:\S+|\d+:[-+.\deE]+)([ \t]+\d+:[-+.\deE]+)*\s*?(#.*)?$", re.M
)


@dataclass(frozen=True)
class Judgements:
    """One entry per document."""

    query: np.ndarray
    grade: np.ndarray
    features: np.ndarray

    def __getitem__(self, chosen: np.ndarray) -> "Judgements":
        return Judgements(self.query[chosen], self.grade[chosen], self.features[chosen])


def recognises(start: bytes) -> bool:
    return bool(_LINE.match(start))


def read(path: Path) -> Judgements:
    from sklearn.datasets import load_svmlight_file

    content = io.BytesIO("".join(read_lines(path)).encode())
    try:
        features, grade, query = load_svmlight_file(content, zero_based=True, query_id=True)
    except (ValueError, OverflowError) as error:
        raise InputError(f"{path} is not in LETOR form (grade qid:1 1:0.3 ...): {error}") from error
    if len(grade) == 0:
        raise InputError(f"{path} is empty.")
    if features.shape[1] > MOST_FEATURES + 1:
        raise InputError(f"{path} has feature ids above the limit of {MOST_FEATURES:,}.")
    if not (np.isfinite(grade).all() and np.isfinite(features.data).all()):
        raise InputError(f"{path} has a grade or feature that is not a finite number.")
    if 0 < len(query) < len(grade):
        raise InputError(f"{len(grade) - len(query)} lines of {path} have no qid.")
    if len(query) == 0:
        query = _queries_from_sizes(path, len(grade))
    return Judgements(query, grade, features.astype(np.float32).toarray())


def _queries_from_sizes(path: Path, documents: int) -> np.ndarray:
    beside = path.with_name(path.name.removesuffix(".gz") + ".query")
    if not beside.exists():
        raise InputError(f"{path} has no qid, and there is no {beside.name} beside it.")
    words = "".join(read_lines(beside)).split()
    if not all(word.isdecimal() for word in words) or sum(map(int, words)) != documents:
        raise InputError(f"{beside} must list whole numbers that add up to {documents:,} lines.")
    return np.repeat(np.arange(len(words)), [int(word) for word in words])
