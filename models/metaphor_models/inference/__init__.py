"""Run a saved model on sentences, with ONNX Runtime for int8 and torch for other precisions."""
