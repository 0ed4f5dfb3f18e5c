name: bart-base+r-drop
output_dir: runs/screening/r-drop
seed: 42
data:
  name: samsum
  path: data/samsum
  roles:
  - final
  language: en
  max_train:
  max_eval:
  max_source_tokens: 1024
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
  dropout: 0.1
pgn:
bertabs:
rewriter:
iur:
coref:
rac:
both:
salience:
decode:
  beams: 4
  max_tokens: 100
  min_tokens: 0
  length_penalty: 2.0
  length_form: power
  early_stopping: false
  no_repeat_ngram: 3
  precision: auto
  batch_tokens:
train:
  epochs: 5
  max_steps: 250
  batch_size: 16
  batch_tokens:
  micro_batch_tokens:
  optimizer: adamw
  lr: 0.0001
  new_lr:
  schedule: linear
  warmup_steps: 25
  weight_decay: 0.0
  max_grad_norm: 1.0
  label_smoothing: 0.0
  r_drop: 0.7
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
  - names
  bertscore_model:
  moverscore_model:
wandb:
  enabled: false
  project:
  entity:
  group:
  predictions: false
  environment: false
