"""Both papers' experiments, seeded. Each module's `reproduce` returns an `ExperimentReport`."""
