# BART-large as in the ReWriteSum paper
data:
  name: samsum
model:
  pretrained: facebook/bart-large
  dropout: 0.1
train:
  epochs: 5
  batch_tokens: 800
  lr: 3.0e-5
  warmup_steps: 200
decode:  # the paper gives none of these
  beams: 4
  max_tokens: 100
  length_penalty: 1.25
  no_repeat_ngram: 3
eval:
  metrics: [rouge, bleu, bertscore, moverscore, names]
