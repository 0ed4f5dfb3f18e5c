# Ablation: role prompts alone
extends: mc/bart-rac
rac:
  lambda: 1
