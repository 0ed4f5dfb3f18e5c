# Ablation: centrality weights alone
extends: csds/bart-rac
rac:
  weights: centrality
