from dataclasses import dataclass
from os import PathLike

from secondhand.api.load import load
from secondhand.files.outputs import output_path
from secondhand.policies import export as onnx
from secondhand.policies.policy import Policy


@dataclass(frozen=True)
class Exported:
    file: str
    largest_gap: float
    """Between onnxruntime's outputs and the policy's, on the probes checked before writing."""


def export(run: str | PathLike, file: str | PathLike) -> Exported:
    """Write a policy as one ONNX file, with its normalisation and action scaling inside."""
    policy, path = load(run), output_path(file, ".onnx")
    gap = onnx.export(policy, path) if isinstance(policy, Policy) else policy.export(path)
    return Exported(str(path), gap)
