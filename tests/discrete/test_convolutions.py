import jax
import numpy as np
import pytest

from secondhand.agents.kernels import forward
from secondhand.agents.learner import untrained_policy
from secondhand.agents.settings import CONVOLUTIONS, NetworkSettings
from secondhand.nets import conv
from secondhand.policies.interface import Interface
from secondhand.spaces import Choices, Layout


def policy_for(shape, history, **settings):
    layout = Layout.of({"observation": np.zeros(shape, np.uint8)}, is_dict=False)
    networks = NetworkSettings(hidden=(8,), **settings)
    interface = Interface(layout, Choices(3), history=history)
    return untrained_policy(networks, interface, np.random.default_rng(0)), networks


def by_xla(network, frames):
    """`frames` is batch × history × height × width × channels."""
    x = frames.transpose(0, 2, 3, 1, 4).reshape(len(frames), *frames.shape[2:4], -1) / 255
    for weight, bias in network.encoders[0]:
        stride, size = weight.shape[1], weight.shape[1] * weight.shape[4]
        kernel = weight.transpose(4, 1, 5, 2, 0, 3, 6).reshape(size, size, -1, len(bias))
        axes = "NHWC", "HWIO", "NHWC"
        x = jax.lax.conv_general_dilated(x, kernel, (stride,) * 2, "VALID", dimension_numbers=axes)
        x = jax.nn.relu(x + bias)
    hidden, last = network.layers
    return (
        jax.nn.relu(x.reshape(len(x), -1) @ hidden.weight + hidden.bias) @ last.weight + last.bias
    )


@pytest.mark.parametrize(("name", "outputs"), [("small", 2592), ("large", 3136)])
def test_the_papers_networks_have_their_published_sizes(name, outputs):
    assert conv.init(np.random.default_rng(0), (4, 84, 84, 1), CONVOLUTIONS[name])[1] == outputs


@pytest.mark.parametrize(
    ("shape", "history", "name"), [((45, 38, 3), 2, "large"), ((18, 22, 3), 1, "small")]
)
def test_outputs_and_gradients_equal_those_of_xlas_own_convolution(shape, history, name):
    policy, networks = policy_for(shape, history, convolutions=name)
    frames = np.random.default_rng(1).integers(256, size=(3, history, *shape), dtype=np.uint8)
    rows, network = frames.reshape(3, -1), jax.tree.map(jax.numpy.asarray, policy.network)
    np.testing.assert_allclose(policy.outputs(rows), by_xla(network, frames), atol=1e-5)

    def ours(network):
        inputs = policy.encoding(jax.numpy.asarray(rows), policy.normaliser)
        return (forward(networks, network, inputs) ** 2).sum()

    got = jax.jit(jax.grad(ours))(network)
    wanted = jax.jit(jax.grad(lambda network: (by_xla(network, frames) ** 2).sum()))(network)
    assert all(np.abs(leaf).max() > 1e-5 for leaf in jax.tree.leaves(wanted))
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-5), got, wanted)
