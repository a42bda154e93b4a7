$schema: https://json-schema.org/draft/2020-12/schema
description: The configuration of the bitseq-vb workflow. config/config.yaml explains each key.
type: object
required: [samples]
additionalProperties: false
properties:
  samples: {type: string, minLength: 1}
  transcripts: {type: [string, "null"], default: null}
  genome: {type: [string, "null"], default: null}
  annotation: {type: [string, "null"], default: null}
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
  aligner: {enum: [none, bowtie2, star, STAR, null], default: null}
  star_options: {type: string, default: ""}
  star_index: {type: [string, "null"], default: null}
  protocol: {enum: [auto, fragments, long, tags], default: auto}
  allow_unmapped: {type: boolean, default: false}
  gencode: {type: boolean, default: false}
  colour_by: {type: [string, "null"], default: null}
  deduplicate: {type: boolean, default: false}
  umi_pattern: {type: [string, "null"], default: null}
  umi_pattern_2: {type: [string, "null"], default: null}
  umi_dedup_options: {type: string, default: ""}
