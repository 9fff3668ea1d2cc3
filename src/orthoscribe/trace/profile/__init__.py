"""The methods `paper` and `nearest`, which track a road by its profiles."""
