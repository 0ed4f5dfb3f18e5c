# Ablation: centrality weights alone
extends: mc/bart-rac
rac:
  weights: centrality
