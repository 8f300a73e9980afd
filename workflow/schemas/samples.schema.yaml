$schema: "https://json-schema.org/draft/2020-12/schema"
description: >-
  A row of the sample sheet once hbdseg has read it, which makes F into female and case into affected.
  Other columns are covariates.
type: object
properties:
  sample: { type: string, minLength: 1, description: the name in the genotypes }
  sex: { enum: [female, male] }
  population: { type: string, description: each one gets its own allele frequencies }
  phenotype: { enum: [affected, unaffected] }
required: [sample]
