"""Training the `evidence` pack: `python -m model_pack.training --data DIR`."""
