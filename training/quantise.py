"""Write a trained network as an ONNX graph of 8-bit integers, which runs four times as fast.

The graph is laid out here, with the channels last. Converted layer by layer, it keeps a slow resize
and a slow first and last layer, and takes twice the time.
"""

from typing import Any, NamedTuple

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_eval

from rpca_bgsub.foreground import features, network

_RUNTIME = "com.microsoft"  # ONNX Runtime's own operators
# Without VNNI, x86 adds the products of two neighbouring channels in 16 bits. Two weights whose
# sizes sum to no more than this cannot overflow that, so every processor gets the same sums.
_PAIR_LIMIT = 127
_CLIPPED = 1e-5  # share of a layer's values that may lie beyond each end of its range
_DOUBTFUL = 4  # logits; the error matters most within this of zero
_FEWEST_OUTPUTS = 16  # channels that the runtime's fast convolution needs


class _Maps(NamedTuple):
    """A tensor of the graph, in which an integer means `step * (integer - zero)`."""

    name: str
    values: Tensor  # on the examples, in the trained network
    rounded: Tensor  # the same in the graph
    step: float
    zero: int


@torch.no_grad()
def quantise(trained: Any, examples: Tensor) -> onnx.ModelProto:
    """Each layer's range is measured on `examples`: inputs of the `trained` `SparseNet`."""
    graph = _Graph()
    # The input holds the four pixels of each square side by side, in place of a stride.
    squares = examples.unfold(2, 2, 2).unfold(3, 2, 2).permute(0, 4, 5, 1, 2, 3).flatten(1, 3)
    maps = _Maps("features", squares, squares, features.STEP, features.ZERO)
    detail, skips = graph.layer(maps, trained.detail), []
    for first, *residuals in trained.down:
        maps = graph.layer(maps, first)
        for residual in residuals:
            maps = graph.layer(maps, residual.layer, is_residual=True)
        skips.append(maps)
    for skip, narrow, up in reversed(list(zip(skips, trained.narrow, trained.up, strict=False))):
        context = graph.doubled(graph.convolve(maps, narrow, narrow.weight, narrow.bias), skip)
        maps = graph.layer(graph.add(skip, context), up.layer, is_residual=True)
    return graph.finish(graph.add(maps, detail), trained.head)


class _Graph:
    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []

    def layer(self, maps: _Maps, layer: Any, *, is_residual: bool = False) -> _Maps:
        """A convolution, its batch normalisation and a ReLU."""
        fused: Any = fuse_conv_bn_eval(layer[0], layer[1])
        if is_residual:
            fused.weight[:, :, 1, 1] += torch.eye(len(fused.weight))
        if maps.name == "features":
            kernel = fused.weight.permute(0, 2, 3, 1).flatten(1)[..., None, None]
            return self.convolve(maps, nn.Conv2d(1, 1, 1), kernel, fused.bias, rectify=True)
        return self.convolve(maps, fused, fused.weight, fused.bias, rectify=True)

    def convolve(
        self,
        maps: _Maps,
        shape: Any,
        kernel: Tensor,
        bias: Tensor,
        *,
        rectify: bool = False,
        levels: tuple[float, int] | None = None,
    ) -> _Maps:
        """With the stride, padding and dilation of the convolution `shape`."""
        geometry = shape.stride, shape.padding, shape.dilation
        values = functional.conv2d(maps.values, kernel, bias, *geometry)
        steps = kernel.abs().unflatten(1, (-1, 2)).sum(2).amax((1, 2, 3)) / _PAIR_LIMIT + 1e-9
        integers = (kernel / steps[:, None, None, None]).round()
        rounded = functional.conv2d(
            maps.rounded, integers * steps[:, None, None, None], None, *geometry
        )
        # The bias takes up what all rounding so far is off by, where the values count.
        counts = values > 0 if rectify else values.abs() < _DOUBTFUL
        bias = ((values - rounded) * counts).sum((0, 2, 3)) / counts.sum((0, 2, 3)).clamp(1)
        bias = torch.where(
            counts.any((0, 2, 3)), bias, values.mean((0, 2, 3)) - rounded.mean((0, 2, 3))
        )
        result = _measured(
            values.relu() if rectify else values, rounded + bias[:, None, None], levels
        )
        name = self._node(
            "QLinearConv",
            maps.name,
            *self._levels(maps),
            self._constant(integers, np.int8),
            self._constant(steps, np.float32),
            self._constant(0, np.int8),
            *self._levels(result),
            self._constant((bias / (steps * maps.step)).round(), np.int32),
            domain=_RUNTIME,
            channels_last=1,
            strides=shape.stride,
            pads=2 * shape.padding,
            dilations=shape.dilation,
        )
        return result._replace(name=name)

    def add(self, first: _Maps, second: _Maps) -> _Maps:
        result = _measured(first.values + second.values, first.rounded + second.rounded)
        inputs = first.name, *self._levels(first), second.name, *self._levels(second)
        name = self._node("QLinearAdd", *inputs, *self._levels(result), domain=_RUNTIME)
        return result._replace(name=name)

    def doubled(self, maps: _Maps, like: _Maps) -> _Maps:
        """Each pixel twice, then each row twice."""
        name = self._node("Concat", maps.name, maps.name, axis=3)
        name = self._node("Concat", name, name, axis=2)
        name = self._node("Reshape", name, self._node("Shape", like.name))
        values, rounded = (functional.interpolate(each, scale_factor=2) for each in maps[1:3])
        return maps._replace(name=name, values=values, rounded=rounded)

    def finish(self, maps: _Maps, head: Any) -> onnx.ModelProto:
        """The output has four logits of objects for each square, then four of ghosts."""
        kernel, bias = (
            torch.cat([objects, ghosts, part.new_zeros(_FEWEST_OUTPUTS - 8, *part.shape[1:])])
            for part in (head.weight, head.bias)
            for objects, _, ghosts in [part.split(4)]
        )
        # No logit is exactly zero, which would leave a tie to one side.
        levels = network.LOGIT_STEP, 128
        logits = self.convolve(maps, head, kernel, bias - network.LOGIT_STEP / 2, levels=levels)
        ends = (("features", 4 * features.CHANNELS), (logits.name, _FEWEST_OUTPUTS))
        first, last = (
            helper.make_tensor_value_info(name, TensorProto.UINT8, (1, "rows", "columns", depth))
            for name, depth in ends
        )
        graph = helper.make_graph(self._nodes, "sparse_step", [first], [last], self._constants)
        opsets = helper.make_opsetid("", 17), helper.make_opsetid(_RUNTIME, 1)
        return helper.make_model(graph, opset_imports=opsets, ir_version=8)

    def _node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"{operator}{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def _constant(self, value: Any, dtype: type) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(value).astype(dtype), name))
        return name

    def _levels(self, maps: _Maps) -> tuple[str, str]:
        return self._constant(maps.step, np.float32), self._constant(maps.zero, np.uint8)


def _measured(values: Tensor, sums: Tensor, levels: tuple[float, int] | None = None) -> _Maps:
    """Round the graph's `sums` to 8 bits that span the values. Clipping at zero is the ReLU."""
    low, high = np.quantile(values.numpy(), (_CLIPPED, 1 - _CLIPPED))
    step = float(max(high, 1e-3) - min(low, 0)) / 255
    step, zero = levels or (step, round(-min(low, 0) / step))
    return _Maps("", values, (sums / step).round().clamp(-zero, 255 - zero) * step, step, zero)
