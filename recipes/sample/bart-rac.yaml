# The demo's BART-base with role-aware centrality
extends: sample/bart
data:
  roles: [final, user, agent]
rac:
  lambda: 0.5
