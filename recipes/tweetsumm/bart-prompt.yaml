# Ablation: role prompts alone
extends: tweetsumm/bart-rac
rac:
  lambda: 1
