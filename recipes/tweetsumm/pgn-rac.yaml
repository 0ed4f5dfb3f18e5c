# The pointer-generator with role-aware centrality: one model for all roles
extends: tweetsumm/pgn
rac:
  lambda: 0.5
