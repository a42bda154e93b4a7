"""The posterior Dirichlet, as BitSeq's estimateVBExpression writes it."""

from pathlib import Path

from bitseq_vb.models.abundance.fit import NOISE_PRIOR
from bitseq_vb.output.quantification import Quantification

M_ALPHAS = "quant.m_alphas"


def write_m_alphas(result: Quantification, folder: Path) -> None:
    fit = result.fit
    alphas = [fit.noise + NOISE_PRIOR, *(fit.counts + result.inference.prior).tolist()]
    total = sum(alphas)
    with (folder / M_ALPHAS).open("w") as file:
        file.write(
            f"# M {len(alphas)}\n"
            "# noise first, then the transcripts in the order of quant.sf\n"
            "# mean of theta, then alpha (count plus prior) and beta of its Beta marginal\n"
        )
        file.writelines(f"{a / total:.9e} {a:.9e} {total - a:.9e}\n" for a in alphas)
