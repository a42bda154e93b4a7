"""The figures by which samples are compared, from a ledger and a library's description.

Those of version 0.1.0 are read too, which had neither a protocol nor a strand rate.
"""

from collections.abc import Mapping
from typing import Any

_NOT_OUTCOMES = ("total", "extra_parts")


def outcome_percents(ledger: Mapping[str, float]) -> dict[str, float]:
    """Where the fragments went. An outcome that the run did not model is absent."""
    outcomes = {name: count for name, count in ledger.items() if name not in _NOT_OUTCOMES}
    total = sum(outcomes.values()) or 1
    return {name: 100 * count / max(total, 1) for name, count in outcomes.items()}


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
