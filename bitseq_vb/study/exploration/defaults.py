"""The defaults and limits of `cluster` and `topics`. Light enough for `--help` to import."""

MOST_GROUPS = 200
MOST_DIMENSIONS = 100
MOST_RESTARTS = 10_000
PRIOR_RANGE = (1e-6, 1e6)

TOP_GENES = 2000
MIXTURE_RESTARTS = 10
TOPIC_RESTARTS = 2
ETA = 1.0
"""A sparser prior drives topics beyond the samples, so that pure samples look mixed."""
TOLERANCE_PER_COUNT = 1e-8
"""The bound of deep counts is so large that a fixed tolerance would lie below its rounding."""
