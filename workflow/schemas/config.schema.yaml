$schema: "https://json-schema.org/draft/2020-12/schema"
description: config/README.md explains each key. hbdseg itself checks the ranges under fit and map, and has their defaults.
type: object
additionalProperties: false
properties:
  genotypes: { type: [string, array], items: { type: string }, default: [] }
  genotypes_file: { type: string }
  sample_sheet: { type: string }
  out: { type: string, minLength: 1, default: results/hbdseg }
  work: { type: string }
  threads: { type: integer, minimum: 1, default: 8 }
  scan_mb: { type: number, exclusiveMinimum: 0 }
  batch_size: { type: integer, minimum: 1 }
  fit:
    type: object
    additionalProperties: false
    default: {}
    properties:
      samples: &names { type: [string, array], items: { type: string, pattern: "^[^,]+$" } }
      samples_file: { type: string }
      regions: { type: string }
      exclude: { type: string }
      sex_contigs: *names
      filters: *names
      min_depth: { type: integer }
      frequencies: { type: string }
      haplotypes: { type: [string, array], items: { type: string } }
      af_tag: { type: string }
      build: { enum: [GRCh37, GRCh38, none] }
      genetic_map: { type: string }
      # YAML reads 1e-3 as text.
      cm_per_mb: &number { type: [number, string], pattern: "^[0-9]*\\.?[0-9]+([eE][-+]?[0-9]+)?$" }
      model: { enum: [default, classic, ages] }
      epsilon: *number
      rates: { type: [string, array], items: *number }
      optimizer: { enum: [qnem, em, squarem, lbfgsb] }
      min_posterior: *number
      min_cm: *number
      min_run_mb: *number
      family_populations: { type: boolean }
      posteriors: { type: boolean }
      per_sample: { type: boolean }
      mating_types: { type: boolean }
      keep_calls: *names
  map:
    type: object
    additionalProperties: false
    default: {}
    properties:
      method: { enum: [family, case-control, islands, trait] }
      trait: { type: string }
      min_affected: { type: integer }
      max_unaffected: { type: integer }
      covariates: *names
      strata: { type: string }
      ignore_population: { type: boolean }
      permutations: { type: integer }
      seed: { type: integer }
      genes: { type: string }
      gene_list: { type: string }
      vcf: { type: [string, array], items: { type: string } }
      frequencies: { type: string }
      af_tag: { type: string }
