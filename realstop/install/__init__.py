"""Putting RealStop into Claude Code and Codex, checking that it works there, and taking it out."""
