# The pointer-generator: a model for each role
extends: csds/pgn
data:
  name: tweetsumm
  language: en
eval:
  moverscore_model: null
