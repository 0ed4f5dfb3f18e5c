# Ablation: role relevance weights alone
extends: csds/bart-rac
rac:
  weights: relevance
