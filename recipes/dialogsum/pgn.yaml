# The pointer-generator
extends: samsum/pgn
data:
  name: dialogsum
