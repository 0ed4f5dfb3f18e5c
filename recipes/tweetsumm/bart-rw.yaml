# Ablation: role relevance weights alone
extends: tweetsumm/bart-rac
rac:
  weights: relevance
