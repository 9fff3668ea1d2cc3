"""Writing a student as an ONNX graph, in floats or in 8 bits."""
