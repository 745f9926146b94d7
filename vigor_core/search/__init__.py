"""Search a causal generator: one beam algorithm, of which Search on Start and Search on Path are settings."""
