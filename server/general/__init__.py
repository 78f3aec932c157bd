"""The general judge: a second model, for other tools' typed questions. No stop goes through it."""
