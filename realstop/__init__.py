"""Judges whether a coding agent that has just ended its turn should have kept working."""

__version__ = "0.4.0"
