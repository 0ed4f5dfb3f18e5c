# BART-large as in the ReWriteSum paper
extends: samsum/bart
data:
  name: dialogsum
train:
  batch_tokens: 1000
decode:
  length_penalty: 1
  no_repeat_ngram: 0  # "#Person1#" is four tokens, and must be free to recur
