"""Slow float64 NumPy statements of the equations, shared by the tests and the benchmarks."""
