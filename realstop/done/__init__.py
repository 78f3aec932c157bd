"""Whether the whole output of some checks shows that they passed."""
