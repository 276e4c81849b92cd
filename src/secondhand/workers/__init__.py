"""Calling functions in other processes: on this machine, or on a Ray cluster."""

from secondhand.workers.place import Place, Resident, WorkerLostError

__all__ = ["Place", "Resident", "WorkerLostError", "opened"]


def opened(ray: str | None = None, workers: int | None = None) -> Place:
    """The cluster at the address `ray`, or else this machine. Use it in a `with` block."""
    if ray is None:
        from secondhand.workers.local import Local

        return Local(workers)
    from secondhand.workers.cluster import Cluster

    return Cluster(ray, workers)
