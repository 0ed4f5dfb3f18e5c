# Ablation: role prompts alone
extends: csds/bart-rac
rac:
  lambda: 1
