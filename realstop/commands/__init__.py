"""One module per command; `realstop.cli` imports each on demand."""
