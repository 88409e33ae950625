"""Data sets, peer libraries, the runner and report formatting that all benchmarks share."""
