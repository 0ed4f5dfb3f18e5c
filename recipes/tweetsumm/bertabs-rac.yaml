# BERTAbs with role-aware centrality: one model for all roles
extends: tweetsumm/bertabs
rac:
  lambda: 0.5
