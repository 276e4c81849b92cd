"""Writing an ONNX file, node by node, that is checked before it replaces anything."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from secondhand.errors import InputError, require
from secondhand.files.atomic import write_bytes

OPSET = 17
IR_VERSION = 8  # the oldest that has this opset, so that older runtimes load the file


class Graph:
    """Values are named by strings. Inputs and outputs have a leading batch axis of any size."""

    def __init__(self) -> None:
        self._onnx = require("onnx", "export")
        self._inputs: list[Any] = []
        self._outputs: list[Any] = []
        self._constants: list[Any] = []
        self._nodes: list[Any] = []

    def input(self, name: str, shape: Sequence[int], dtype: Any = np.float32) -> str:
        self._inputs.append(self._declare(name, shape, dtype))
        return name

    def output(self, name: str, value: str, shape: Sequence[int], dtype: Any = np.float32) -> None:
        self._nodes.append(self._onnx.helper.make_node("Identity", [value], [name]))
        self._outputs.append(self._declare(name, shape, dtype))

    def node(self, operator: str, *operands: str | np.ndarray, **attributes: Any) -> str:
        """Apply an ONNX operator to named values and constant arrays, and name the result."""
        names = [item if isinstance(item, str) else self._constant(item) for item in operands]
        result = f"{operator}:{len(self._nodes)}"
        self._nodes.append(self._onnx.helper.make_node(operator, names, [result], **attributes))
        return result

    def cast(self, value: str, dtype: Any) -> str:
        return self.node("Cast", value, to=self._element(dtype))

    def write(
        self,
        path: Path,
        metadata: Mapping[str, str],
        probe: Mapping[str, np.ndarray],
        expected: Mapping[str, np.ndarray],
        tolerance: float | np.ndarray,
    ) -> float:
        """Write the file if onnxruntime turns `probe` into `expected`; return the largest gap."""
        helper = self._onnx.helper
        graph = helper.make_graph(
            self._nodes, "policy", self._inputs, self._outputs, self._constants
        )
        model = helper.make_model(
            graph,
            producer_name="secondhand",
            ir_version=IR_VERSION,
            opset_imports=[helper.make_opsetid("", OPSET)],
        )
        helper.set_model_props(model, dict(metadata))
        self._onnx.checker.check_model(model)
        content = model.SerializeToString()

        runtime = require("onnxruntime", "export")
        session = runtime.InferenceSession(content, providers=["CPUExecutionProvider"])
        results = session.run(list(expected), dict(probe))
        gaps = [np.abs(got - want) for got, want in zip(results, expected.values(), strict=True)]
        largest = max(float(gap.max()) for gap in gaps)
        if not all((gap <= tolerance).all() for gap in gaps):
            raise InputError(f"Not written: the ONNX graph is up to {largest:.3g} off the policy.")
        write_bytes(path, content)
        return largest

    def _constant(self, array: np.ndarray) -> str:
        name = f"constant:{len(self._constants)}"
        self._constants.append(self._onnx.numpy_helper.from_array(np.asarray(array), name))
        return name

    def _declare(self, name: str, shape: Sequence[int], dtype: Any) -> Any:
        element = self._element(dtype)
        return self._onnx.helper.make_tensor_value_info(name, element, ["batch", *shape])

    def _element(self, dtype: Any) -> int:
        return self._onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
