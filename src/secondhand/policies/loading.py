"""Opening a trained policy of either kind: a network, or a table."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from secondhand.files import stored
from secondhand.policies import policy, table

Trained = policy.Policy | table.TablePolicy


def from_stored(header: Mapping[str, Any], arrays: stored.Arrays) -> Trained:
    is_table = header.get("format") == table.FORMAT.kind
    return (table.TablePolicy if is_table else policy.Policy).from_stored(header, arrays)


def checked(path: Path, header: Mapping[str, Any], arrays: stored.Arrays) -> Trained:
    (table if header.get("format") == table.FORMAT.kind else policy).FORMAT.check(header, path)
    return from_stored(header, arrays)


def load_policy(path: Path) -> Trained:
    return checked(path, *stored.read(path))
