"""Accuracy and speed measurements. Run each as `python -m benchmarks.NAME` from the checkout."""
