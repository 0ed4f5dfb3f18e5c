name: tweetsumm/bart-rac
output_dir: runs/sweeps/lambda/trial-002
seed: 42
data:
  name: tweetsumm
  path: data/tweetsumm
  roles:
  - final
  - user
  - agent
  language: en
  max_train:
  max_eval:
  max_source_tokens: 512
  max_target_tokens: 256
  columns:
  speakers:
  summaries:
  format:
  encoding:
  sheet:
  split_seed:
model:
  backbone: bart
  pretrained: facebook/bart-base
  dropout:
pgn:
bertabs:
rewriter:
iur:
coref:
rac:
  lambda: 0.75
  weights: both
  renormalize: false
both:
salience:
decode:
  beams: 3
  max_tokens: 150
  min_tokens: 0
  length_penalty: 1.0
  length_form: power
  early_stopping: false
  no_repeat_ngram: 0
  precision: auto
  batch_tokens:
train:
  epochs: 1
  max_steps:
  batch_size: 16
  batch_tokens:
  micro_batch_tokens: 10000
  optimizer: adamw
  lr: 0.0001
  new_lr:
  schedule: linear
  warmup_steps: 20
  weight_decay: 0.1
  max_grad_norm: 1.0
  label_smoothing: 0.0
  r_drop: 0.0
  precision: auto
  validate_every:
  keep_best: 1
  log_every: 10
  checkpoint_minutes: 30.0
tune:
eval:
  split: validation
  renamed: false
  metrics:
  - rouge
  - bleu
  bertscore_model:
  moverscore_model:
wandb:
  enabled: false
  project:
  entity:
  group: lambda
  predictions: false
  environment: false
