# Ablation: centrality weights alone
extends: tweetsumm/bart-rac
rac:
  weights: centrality
