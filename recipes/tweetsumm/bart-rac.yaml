# BART with role-aware centrality: one model for all roles
extends: tweetsumm/bart
rac:
  lambda: 0.5
