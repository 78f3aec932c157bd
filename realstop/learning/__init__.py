"""The owner's lessons: finding likely corrections, asking about them, and keeping the answers."""
