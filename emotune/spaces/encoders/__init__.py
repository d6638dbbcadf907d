"""Encoders, which map texts to vectors on ONNX Runtime or torch."""
