"""daylit beside its peers and its floors, timed in turn in one run. `python -m benchmarks [GROUP...]`."""
