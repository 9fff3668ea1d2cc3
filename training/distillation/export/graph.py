"""An ONNX graph, written node by node."""

import numpy as np
import onnx
from onnx import external_data_helper, helper, numpy_helper

_OPSETS = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
_IR_VERSION = 8  # The onnx package would write its newest, which older releases of ONNX Runtime refuse.


class Graph:
    """A graph whose one input is `rgb`, uint8 (1, H, W, 3)."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self.outputs: list[onnx.ValueInfoProto] = []
        self.kept_apart: dict[str, np.ndarray] = {}

    def add(self, operator: str, *inputs: str | np.ndarray | np.generic, **attributes: object) -> str:
        """Add a node and return the name of its result. An input is such a name, or a constant."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        result = f"{operator}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [result], result, **attributes))
        return result

    def linear(self, x: str, matrix: np.ndarray, bias: np.ndarray) -> str:
        """Add `x @ matrix + bias` for a float32 image with channels last, and return the name of the result."""
        # Gemm takes only matrices, but is far quicker than adding a short bias to every pixel.
        pixels = self.add("Gemm", self.add("Flatten", x, axis=3), matrix, bias)
        shape = self.add("Concat", self.add("Shape", x, end=3), np.int64([len(bias)]), axis=0)
        return self.add("Reshape", pixels, shape)

    def _constant(self, value: np.ndarray | np.generic) -> str:
        name = f"constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def weight_apart(self, value: np.ndarray) -> str:
        """Return the name of a constant that the graph does not hold, and that is given to it when it is loaded."""
        name = f"weight_{len(self.kept_apart)}"
        self.kept_apart[name] = value
        tensor = numpy_helper.from_array(value, name)
        external_data_helper.set_external_data(tensor, name)
        tensor.ClearField("raw_data")
        self.constants.append(tensor)
        return name

    def output(self, name: str, result: str, channels: int) -> None:
        """Give a float32 result of the shape (1, rows, cols, channels) as the output `name`."""
        self.nodes.append(helper.make_node("Identity", [result], [name]))
        shape = [1, f"{name}_rows", f"{name}_cols", channels]
        self.outputs.append(helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape))

    def model(self, name: str) -> onnx.ModelProto:
        """Return the finished model, without the nodes that lead to no output."""
        needed, nodes = {output.name for output in self.outputs}, []
        for node in reversed(self.nodes):
            if node.output[0] in needed:
                needed.update(node.input)
                nodes.insert(0, node)
        constants = [constant for constant in self.constants if constant.name in needed]
        rgb = helper.make_tensor_value_info("rgb", onnx.TensorProto.UINT8, [1, "rows", "cols", 3])
        graph = helper.make_graph(nodes, name, [rgb], self.outputs, constants)
        return helper.make_model(graph, opset_imports=_OPSETS, ir_version=_IR_VERSION)
