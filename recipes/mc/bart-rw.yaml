# Ablation: role relevance weights alone
extends: mc/bart-rac
rac:
  weights: relevance
