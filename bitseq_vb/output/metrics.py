"""The figures by which samples are compared, from a ledger and a library's description.

Those of version 0.1.0 are read too, which had neither a protocol nor a strand rate.
"""

from collections.abc import Mapping
from typing import Any

_BACKGROUND = ("unspliced", "intergenic")
_NOT_OUTCOMES = ("total", "extra_parts", *_BACKGROUND)


def outcome_percents(ledger: Mapping[str, float]) -> dict[str, float]:
    """Where all the fragments went. An outcome that the run did not model is absent."""
    outcomes = {name: count for name, count in ledger.items() if name not in _NOT_OUTCOMES}
    if ledger.keys() & _BACKGROUND:
        outcomes["background"] = sum(ledger.get(kind, 0) for kind in _BACKGROUND)
    total = sum(outcomes.values()) or 1
    return {name: 100 * count / total for name, count in outcomes.items()}


def origin_shares(ledger: Mapping[str, float]) -> dict[str, float]:
    """Mature RNA and each kind of background, which add up to 1. Empty without a genome.

    Other fragments are left out, so that it does not matter whether an aligner kept them.
    """
    if not ledger.keys() & _BACKGROUND:
        return {}
    counts = {"mature": ledger["assigned"] + ledger.get("novel", 0)}
    counts |= {kind: ledger.get(kind, 0) for kind in _BACKGROUND}
    total = sum(counts.values()) or 1
    return {kind: count / total for kind, count in counts.items()}


def origin_percents(ledger: Mapping[str, float]) -> dict[str, float]:
    return {kind: 100 * share for kind, share in origin_shares(ledger).items()}


def strand_percent(library: Mapping[str, Any]) -> float | None:
    """Fragments whose read 1 is on the library's usual strand. About 50 if it is unstranded."""
    if not library:
        return None
    return 100 * library.get("strand_rate", max(library["sense_share"], 1 - library["sense_share"]))


def protocol_of(library: Mapping[str, Any]) -> str | None:
    """None for BitSeq's .prob, and for version 0.1.0 without length correction, for any reason."""
    if "protocol" in library:
        return library["protocol"]
    if library.get("long_reads"):
        return "long"
    return "fragments" if library.get("length_correction") else None
