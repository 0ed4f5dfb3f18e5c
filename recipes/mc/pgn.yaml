# The pointer-generator as in the RAC paper: a model for each role
extends: csds/pgn
data:
  name: mc
