"""The daemon: packs, back ends and the HTTP app."""
