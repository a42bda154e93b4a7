"""Long reads as each platform gives them, from our own simulator and from pbsim."""

import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pysam
from numpy.typing import NDArray

from benchmarks.sequences import spell, write_fasta
from benchmarks.simulator.long_reads import misread

Bases = NDArray[np.uint8]
PBSIM_MODELS = Path("/usr/share/pbsim/models")
PBSIM_SHORTEST = 100
PRIMING_WINDOW, PRIMING_AS = 16, 13


class Read(NamedTuple):
    sources: list[int]  # a chimera has two
    bases: str
    qualities: str


class Platform(NamedTuple):
    quality: float  # each read's mean is drawn around it
    run_length: float  # the mean number of bases read before a molecule breaks off
    lost_5: int  # bases that are never read
    tail: int  # the mean length of the poly(A) that is left on
    adapter: int
    forward_share: float
    primed_share: float  # of molecules with a run of A, which are copied from there
    chimera_share: float
    slips: float  # deletions of several bases, per base
    is_rna: bool = False

    def reads(
        self, molecules: list[Bases], counts: NDArray[np.int64], random: np.random.Generator
    ) -> Iterator[Read]:
        adapters = random.integers(4, size=(2, self.adapter), dtype=np.uint8)
        waiting = random.permutation(np.repeat(np.arange(len(counts)), counts)).tolist()
        while waiting:
            parts = min(len(waiting), 1 + (random.random() < self.chimera_share))
            sources = [waiting.pop() for _ in range(parts)]
            bases = np.concatenate([self._insert(molecules[s], adapters, random) for s in sources])
            kept = np.ones(len(bases), np.bool_)
            for at in random.integers(len(bases), size=random.poisson(self.slips * len(bases))):
                kept[at : at + 1 + random.geometric(0.5)] = False
            called, qualities = misread(bases[kept], random, random.normal(self.quality, 1.5))
            text = spell(called).replace("T", "U" if self.is_rna else "T")
            yield Read(sources, text, (qualities + 33).tobytes().decode())

    def _insert(self, molecule: Bases, adapters: Bases, random: np.random.Generator) -> Bases:
        lost_5, lost_3 = np.minimum(random.geometric([0.08, 0.15]) - 1, len(molecule) // 10)
        stop = len(molecule) - lost_3
        if random.random() < self.primed_share:
            runs = np.convolve(molecule == 0, np.ones(PRIMING_WINDOW), "valid") >= PRIMING_AS
            sites = np.flatnonzero(runs[200:]) + 200
            stop = random.choice(sites) if len(sites) else stop
        start = max(lost_5 + self.lost_5, stop - 150 - int(random.exponential(self.run_length)))
        tail = np.zeros(int(random.gamma(4, self.tail / 4)), np.uint8)
        head = adapters[0, : 0 if self.is_rna else None]
        bases = np.concatenate([head, molecule[start:stop], tail, adapters[1]])
        return bases if random.random() < self.forward_share else 3 - bases[::-1]


class Pbsim(NamedTuple):
    """pbsim cuts reads at random from both ends of a molecule, and has its own errors."""

    options: str

    def reads(
        self, molecules: list[Bases], counts: NDArray[np.int64], random: np.random.Generator
    ) -> Iterator[Read]:
        with tempfile.TemporaryDirectory() as folder:
            for source in np.flatnonzero(counts):
                length = len(molecules[source])
                if length < 2 * PBSIM_SHORTEST:
                    continue
                write_fasta(Path(folder, "in.fa"), [("molecule", spell(molecules[source]))])
                command = (
                    f"pbsim {self.options} --depth {counts[source]} --length-mean {length} "
                    f"--length-sd {0.35 * length} --length-max {2 * length} "
                    f"--seed {random.integers(1 << 30)} in.fa"
                )
                subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
                with pysam.FastxFile(f"{folder}/sd_0001.fastq") as reads:
                    for _, read in zip(range(counts[source]), reads, strict=False):
                        yield Read([int(source)], str(read.sequence), str(read.quality))


PLATFORMS: dict[str, Platform | Pbsim] = {
    "cdna": Platform(14, 1500, 0, 25, 60, 0.5, 0.2, 0.02, 0.003),
    "direct-rna": Platform(12, 1800, 12, 30, 40, 1, 0, 0.005, 0.006, is_rna=True),
    "hifi": Platform(29, 6000, 0, 0, 0, 1, 0.2, 0.002, 0.00005),
    "pbsim-noisy": Pbsim(
        f"--data-type CLR --model_qc {PBSIM_MODELS}/model_qc_clr --accuracy-mean 0.9 "
        "--difference-ratio 23:31:46"
    ),
    "pbsim-ccs": Pbsim(f"--data-type CCS --model_qc {PBSIM_MODELS}/model_qc_ccs"),
}
