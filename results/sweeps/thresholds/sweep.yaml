# The paper's thresholds, a stricter one for long chains, and a laxer one for short chains
name: thresholds
program: dialsumm
command: [accelerate, launch, -m, "${program}", train, samsum/rewritesum, "${args}"]
method: grid
parameters:
  coref.threshold_many:
    values: [0.5, 0.9]
  coref.threshold_few:
    values: [0.8, 0.3]
