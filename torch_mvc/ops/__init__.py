"""Numerical building blocks: tensors in, tensors out, on any device."""
