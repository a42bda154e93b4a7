"""The few lines that say what a run found."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bitseq_vb import Likelihoods, Quantification


def summarise_library(likelihoods: "Likelihoods") -> list[str]:
    library = likelihoods.library
    if not library:
        return []
    origin = "detected" if library["detected"] else "declared"
    lines = [f"Library:    {library['type']} ({origin}; {library['sense_share']:.1%} sense)"]
    # Tables of format version 1 have no lanes or protocol.
    lanes = library.get("lane_strands", [])
    if any(lane != lanes[0] for lane in lanes):
        strands = ", ".join(f"{code} at {rate:.1%}" for code, rate in lanes)
        lines.append(f"Strands:    the files differ: {strands}")
    if "protocol" in library:
        lines.append(f"Protocol:   {library['protocol']} ({library['protocol_reason']})")
    if lengths := library["fragment_length"]:
        origin = (
            "stated" if lengths.get("stated") else "assumed; set --fragment-mean and --fragment-sd"
        )
        origin = "learned" if lengths["learned"] else origin
        lines.append(f"Lengths:    mean {lengths['mean']:.0f}, SD {lengths['sd']:.0f} ({origin})")
    else:
        lines.append(f"Lengths:    {'long reads, so ' * library['long_reads']}no length correction")
    if rates := library.get("error_rates"):
        lines.append(f"Errors:     {', '.join(f'{rate:.2%} {k}' for k, rate in rates.items())}")
    if library.get("open_ends", 0) >= 0.01:
        lines.append(f"Open ends:  reads run past {library['open_ends']:.0%} of transcript ends")
    if library["bias_sought"]:
        lines.append(f"Bias:       {'corrected' if library['bias'] else 'none found'}")
    return lines


def summarise(result: "Quantification") -> str:
    ledger, fit = result.ledger, result.fit
    total, assigned = ledger.pop("total"), ledger.pop("assigned")
    total += ledger.get("extra_parts", 0)
    share = assigned / max(total, 1)
    others = "".join(
        f", {count:,.0f} {name.replace('_', ' ')}" for name, count in ledger.items() if round(count)
    )
    lines = [
        f"Fragments:  {assigned:,.0f} of {total:,} assigned ({share:.1%}){others}",
        *summarise_library(result.likelihoods),
        f"Fit:        {result.inference.optimiser.method} "
        f"{'stopped' if fit.unconverged else 'converged'} after {fit.iterations:,} iterations, "
        f"bound {fit.bound:,.1f} nats",
    ]
    if shares := [f"{share:.1%} {kind}" for kind, share in result.origin.items()]:
        lines.insert(1, f"Origin:     {', '.join(shares)}")
    if samples := result.samples:
        verdict = "mixing not judged"
        if mixing := samples.mixing:
            share = 1 - mixing.unmixed / mixing.transcripts
            verdict = f"they agree on {share:.1%} of well-expressed transcripts"
        lines.append(f"Samples:    {len(samples):,} from {samples.chains} chains; {verdict}")
    if known := sum(map(bool, result.genes)):
        share = known / len(result.genes)
        lines.append(
            f"Genes:      known for {known:,} of {len(result.genes):,} transcripts ({share:.1%})"
        )
    return "\n".join(lines)
