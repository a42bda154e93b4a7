"""Illumina's qualities from before 2011, which count from ASCII 64 instead of 33."""

_EXCESS = 64 - 33
_LOWEST_SOLEXA, _HIGHEST_ILLUMINA = -5, 44
_HIGHEST_OF_SHORT_READS = 54
"""Today's short-read instruments stay under this. Long reads pass it, but have poor bases too."""


def quality_excess(lowest: int, highest: int) -> int | None:
    """What to take off qualities in this range, as read from 33. None if the range is empty."""
    if lowest > highest:
        return None
    fits_old = lowest - _EXCESS >= _LOWEST_SOLEXA and highest - _EXCESS <= _HIGHEST_ILLUMINA
    return _EXCESS if fits_old and highest > _HIGHEST_OF_SHORT_READS else 0
