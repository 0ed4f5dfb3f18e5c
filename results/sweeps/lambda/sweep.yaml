name: lambda
program: dialsumm
command: [accelerate, launch, -m, "${program}", train, tweetsumm/bart-rac, "${args}"]
method: grid
parameters:
  rac.lambda:
    values: [0.25, 0.5, 0.75, 1.0]  # 1 leaves only the role prompts
