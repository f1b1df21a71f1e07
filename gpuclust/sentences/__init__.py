"""Texts as vectors, by a sentence model that ONNX Runtime runs."""
