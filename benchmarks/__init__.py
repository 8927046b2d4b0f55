"""Benchmarks. They are not installed: run them from a clone, as `python -m benchmarks.NAME`."""
