samples: examples/airway/samples.tsv
transcripts: example/ARMOR/example_data/reference/Gencode28/gencode.v28.transcripts.1.1.10M.fa.gz
output: example/airway
gencode: true
gibbs_samples: 100
