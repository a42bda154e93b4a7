#!/usr/bin/env bash
# How version 0.1.0 (commit b5d9c58) wrote the files beside this one, with its own test_data.
# They stand for users' old results, so never make them again with a later version.
set -euo pipefail
cd "$(dirname "$0")"
data=../../test_data

bitseq-vb quant $data/sample.bam -t <(cut -d' ' -f1 $data/transcripts.fa) -o plain -p 1
bitseq-vb quant $data/sample.bam -t $data/transcripts.fa -o genes_and_samples -p 1 --samples 8 --m-alphas
bitseq-vb likelihoods $data/sample.bam -t $data/transcripts.fa -o table.npz
bitseq-vb likelihoods $data/sample.bam -t $data/transcripts.fa -o table.prob
gzip -9nf table.prob
bitseq-vb infer table.prob.gz -o from_prob -p 1
