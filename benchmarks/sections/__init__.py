"""One module a section. Its `run(bench)` yields the tables."""
