"""The general judge: typed questions from other tools, answered by a second model. No stop goes through it."""
