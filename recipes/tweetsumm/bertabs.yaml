# BERTAbs: a model for each role
extends: csds/bertabs
data:
  name: tweetsumm
  language: en
model:
  pretrained: google-bert/bert-base-uncased
eval:
  moverscore_model: null
