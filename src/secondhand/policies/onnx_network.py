"""A policy's input encoding and network as ONNX nodes, mirroring `secondhand.nets`."""

from collections.abc import Mapping

import numpy as np

from secondhand.nets.conv import Encoder
from secondhand.nets.encoding import Image, Span
from secondhand.nets.mlp import NORM_EPSILON
from secondhand.policies.onnx_graph import Graph
from secondhand.policies.policy import Policy
from secondhand.spaces import ACHIEVED, DESIRED


def outputs(graph: Graph, policy: Policy, flat: Mapping[str, str]) -> str:
    """`flat` names each key's values as batch × history × columns."""
    encoding = policy.encoding
    offset = [graph.node("Sub", flat[DESIRED], flat[ACHIEVED])] if encoding.goal else []
    features = graph.node("Concat", *flat.values(), *offset, axis=2)

    def columns(span: Span) -> str:
        return graph.node("Slice", features, *np.array([*span, 2], np.int64)[:, None])

    def standardised(span: Span) -> str:
        mean, scale, _ = policy.normaliser.part(*span)
        return graph.node("Div", graph.node("Sub", columns(span), mean), scale)

    vector = [_squeezed(graph, standardised(span), policy) for span in encoding.numbers]
    for column, first, count in encoding.categories:
        options = np.arange(first, first + count, dtype=np.float32)
        matches = graph.node("Equal", columns((column, column + 1)), options)
        vector.append(graph.cast(matches, np.float32))
    parts = [graph.node("Flatten", graph.node("Concat", *vector, axis=2))] if vector else []
    for image, encoder in zip(encoding.images, policy.encoders, strict=True):
        parts.append(_convolved(graph, standardised(image.span), image, encoding.history, encoder))

    x = graph.node("Concat", *parts, axis=1)
    for weight, bias in policy.layers[:-1]:
        x = graph.node("Gemm", x, weight, bias)
        if policy.layer_norm:
            x = graph.node("LayerNormalization", x, np.ones_like(bias), epsilon=NORM_EPSILON)
        x = graph.node("Relu", x)
    return graph.node("Gemm", x, *policy.layers[-1])


def _squeezed(graph: Graph, z: str, policy: Policy) -> str:
    squeeze = policy.normaliser.squeeze
    square = graph.node("Mul", graph.node("Mul", squeeze, z), z)
    root = graph.node("Sqrt", graph.node("Sqrt", graph.node("Add", square, np.ones_like(squeeze))))
    return graph.node("Div", z, root)


def _convolved(graph: Graph, pixels: str, image: Image, history: int, encoder: Encoder) -> str:
    frames, height, width, channels = image.shape
    frames *= history
    x = graph.node("Reshape", pixels, np.array([-1, frames, height, width, channels]))
    x = graph.node("Transpose", x, perm=(0, 1, 4, 2, 3))
    x = graph.node("Reshape", x, np.array([-1, frames * channels, height, width]))
    for weight, bias in encoder:
        stride, taps = weight.shape[1], weight.shape[4]
        outputs, strides = weight.shape[-1], (stride, stride)
        kernel = weight.transpose(6, 0, 3, 4, 1, 5, 2).reshape(outputs, -1, *[taps * stride] * 2)
        if bias is None:
            x = graph.node("Conv", x, kernel, strides=strides)
            unchanged = np.ones(outputs, np.float32), np.zeros(outputs, np.float32)
            x = graph.node("InstanceNormalization", x, *unchanged, epsilon=NORM_EPSILON)
        else:
            x = graph.node("Conv", x, kernel, bias, strides=strides)
        x = graph.node("Relu", x)
    return graph.node("Flatten", graph.node("Transpose", x, perm=(0, 2, 3, 1)))
