"""A model as an ONNX graph. It computes in doubles, as ``predict`` does."""
