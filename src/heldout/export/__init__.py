"""A model in a form that predicts without Python: ONNX, or SQL."""
