name: tweetsumm/pgn-rac
output_dir: runs/screening/pgn-rac
seed: 1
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
  backbone: pgn
  pretrained:
  dropout: 0.3
pgn:
  vocabulary: 10000
  embedding: 200
  hidden: 256
  vectors:
  coverage_from: 0.75
  coverage_weight: 1.0
bertabs:
rewriter:
iur:
coref:
rac:
  lambda: 0.5
  weights: both
  renormalize: false
both:
salience:
decode:
  beams: 5
  max_tokens: 100
  min_tokens: 0
  length_penalty: 1.0
  length_form: power
  early_stopping: false
  no_repeat_ngram: 3
  precision: auto
  batch_tokens:
train:
  epochs: 4
  max_steps:
  batch_size: 16
  batch_tokens:
  micro_batch_tokens:
  optimizer: adamw
  lr: 0.003
  new_lr:
  schedule: linear
  warmup_steps: 0
  weight_decay: 0.0
  max_grad_norm: 2.0
  label_smoothing: 0.0
  r_drop: 0.0
  precision: auto
  validate_every:
  keep_best: 1
  log_every: 10
  checkpoint_minutes: 5.0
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
  group:
  predictions: false
  environment: false
