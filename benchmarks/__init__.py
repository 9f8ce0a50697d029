"""Facewire beside MediaPipe: `python -m benchmarks --help`."""
