"""Benchmarks of speed and quality. Run them from the repository root with `python -m`."""
