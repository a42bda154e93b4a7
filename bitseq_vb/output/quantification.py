"""One sample's estimates, and everything that is derived from them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bitseq_vb.arrays import Floats
from bitseq_vb.likelihood.table import BACKGROUND_KINDS, NO_OWNER, Likelihoods
from bitseq_vb.models.abundance.fit import Fit
from bitseq_vb.models.abundance.samples import Samples
from bitseq_vb.output.metrics import origin_shares
from bitseq_vb.settings import Inference

COUNT_DECIMALS = 3


@dataclass(frozen=True)
class Quantification:
    """Arrays and lists have an item for each transcript, in the order of the alignment header."""

    likelihoods: Likelihoods
    inference: Inference
    fit: Fit
    genes: list[str]
    """Empty strings where the gene is not known."""
    samples: Samples | None = None

    @property
    def names(self) -> list[str]:
        return self.likelihoods.transcripts.names

    @property
    def effective_lengths(self) -> Floats:
        return self.likelihoods.transcripts.effective_lengths

    @cached_property
    def counts(self) -> Floats:
        """Expected fragments, without the prior. Rounded, so that a count of 0 has a TPM of 0."""
        return self.fit.counts.round(COUNT_DECIMALS)

    @cached_property
    def tpm(self) -> Floats:
        rates = self.counts / self.effective_lengths
        return rates * (1e6 / rates.sum()) if rates.any() else rates

    @property
    def posterior_mean(self) -> Floats:
        """The mean of θ, each transcript's share of the fragments that transcripts explain."""
        parameters = self.fit.counts + self.inference.prior
        return parameters / parameters.sum()

    @cached_property
    def background(self) -> dict[str, float]:
        """The fragments of each kind of background that was modelled."""
        kinds = self.likelihoods.table.background["kind"]
        totals = np.bincount(kinds, self.fit.background).round(COUNT_DECIMALS).tolist()
        return {BACKGROUND_KINDS[kind]: totals[kind] for kind in np.unique(kinds).tolist()}

    @property
    def origin(self) -> dict[str, float]:
        """The shares of mature RNA and of each kind of background, if there was a genome."""
        return origin_shares(self.ledger)

    def background_of_transcripts(self, kind: str) -> Floats:
        """Only sums over whole genes have a meaning, as any transcript may stand for its gene."""
        columns = self.likelihoods.table.background
        own = (columns["kind"] == BACKGROUND_KINDS.index(kind)) & (columns["owner"] != NO_OWNER)
        return np.bincount(columns["owner"][own], self.fit.background[own], len(self.names))

    @property
    def ledger(self) -> dict[str, float]:
        """Where every fragment went. The outcomes add up to `total` and any `extra_parts`."""
        in_table = self.likelihoods.table.fragment_count
        noise = round(self.fit.noise, COUNT_DECIMALS)
        extra = {k: v for k, v in self.likelihoods.library.items() if k == "extra_parts"}
        return {
            "total": in_table + sum(self.likelihoods.left_out.values()) - sum(extra.values()),
            **extra,
            **self.likelihoods.left_out,
            "noise": noise,
            **self.background,
            "assigned": round(in_table - noise - sum(self.background.values()), COUNT_DECIMALS),
        }

    @property
    def warnings(self) -> list[str]:
        of_samples = self.samples.warnings if self.samples else []
        return self.likelihoods.warnings + self.fit.warnings + of_samples
