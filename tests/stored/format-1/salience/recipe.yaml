name: sample/bart
output_dir: salience
seed: 42
data:
  name: sample
  path:
  roles:
  - final
  language: en
  max_train: 12
  max_eval: 3
  max_source_tokens: 96
  max_target_tokens: 24
  columns:
  speakers:
  summaries:
  format:
  encoding:
  sheet:
  split_seed:
model:
  backbone: bart
  pretrained: bart
  dropout: 0.0
pgn:
bertabs:
rewriter:
iur:
coref:
rac:
both:
salience:
  weight: 0.5
decode:
  beams: 2
  max_tokens: 10
  min_tokens: 0
  length_penalty: 1.0
  length_form: power
  early_stopping: false
  no_repeat_ngram: 1
  precision: fp32
  batch_tokens:
train:
  epochs: 2
  max_steps: 6
  batch_size: 4
  batch_tokens:
  micro_batch_tokens:
  optimizer: adamw
  lr: 0.01
  new_lr:
  schedule: linear
  warmup_steps: 0
  weight_decay: 0.0
  max_grad_norm: 1.0
  label_smoothing: 0.0
  r_drop: 0.0
  precision: fp32
  validate_every:
  keep_best: 1
  log_every: 1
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
