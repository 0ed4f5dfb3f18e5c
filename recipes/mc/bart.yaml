# Chinese BART-base as in the RAC paper: a model for each role
extends: csds/bart
data:
  name: mc
  max_target_tokens: 400
decode:
  max_tokens: 400
