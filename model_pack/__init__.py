"""The `evidence` pack: its adapter, head and thresholds, and the guard set."""
