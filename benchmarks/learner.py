"""Time the learner on one core: `python -m benchmarks.learner [--peer PYTHON] [--runs]`."""
