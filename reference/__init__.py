"""The published method in plain PyTorch: the tests' oracle and the benchmarks' baseline."""
