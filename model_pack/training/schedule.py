"""What each pass of training shows, and how fast it learns."""

from typing import NamedTuple


class Schedule(NamedTuple):
    shares: dict[str, tuple[float, ...]]  # of each source, in each pass
    rates: dict[float, float]  # the share of the full learning rates after so many passes

    @property
    def passes(self) -> int:
        return len(self.shares["real"])


# Plainly finished turns teach little and cost as much, and some sources are kept back so that later
# passes meet rows that are new.
FULL = Schedule(
    {
        "real": (1.0, 1.0, 1.0, 0.25, 0.6, 1.0, 1.0, 1.0, 1.0, 0.5, 0.7, 0.8),
        "plain": (0.3, 0.3, 0.35, 0.1, 0.3, 0.3, 0.3, 0.3, 0.3, 0.15, 0.2, 0.25),
        "twin": (1.0, 0.3, 0.3, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0),
        "grids": (0.75, 0.15, 0.0, 0.0, 0.1, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0),
        "pairs": (1.0, 0.6, 0.3, 0.05, 0.2, 0.0, 0.0, 0.05, 0.02, 0.0, 0.05, 0.03),
        "late": (0.0, 1.0, 0.6, 0.08, 0.1, 0.3, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0),
        "long": (0.0, 0.0, 0.0, 1.0, 0.3, 0.0, 0.5, 0.4, 0.2, 0.0, 0.5, 0.5),
        "proof": (0.0, 0.0, 0.0, 0.0, 0.3, 0.0, 0.3, 0.3, 0.3, 0.25, 0.15, 0.2),
        "talk": (0.0, 0.0, 0.0, 0.0, 0.0, 0.25, 0.25, 0.25, 0.25, 0.0, 0.0, 0.03),
        "close": (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.5, 1.0, 0.5),
        "asks": (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.8, 0.5),
    },
    {0.0: 0.0, 0.03: 1.0, 5.0: 0.7, 8.0: 0.33, 9.0: 0.01, 9.05: 0.65, 11.0: 0.35, 12.0: 0.01},
)
