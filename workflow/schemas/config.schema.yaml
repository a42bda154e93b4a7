$schema: https://json-schema.org/draft/2020-12/schema
description: The configuration of the bitseq-vb workflow. config/config.yaml explains each key.
type: object
required: [samples, transcripts]
additionalProperties: false
properties:
  samples: {type: string, minLength: 1}
  transcripts: {type: string, minLength: 1}
  # bowtie2 hands the path of its index to a shell.
  output: {type: string, pattern: '^[\w./][\w./+@ -]*$', default: results}
  gene_map: {type: [string, "null"], default: null}
  gibbs_samples:
    type: integer
    anyOf: [{minimum: 2, maximum: 10000}, {const: 0}]
    default: 0
  prior: {type: [number, "null"], exclusiveMinimum: 0, default: null}
  bias: {type: boolean, default: true}
  length_correction: {type: boolean, default: true}
  compare: {type: boolean, default: false}
  bowtie2_options: {type: string, default: ""}
