name: tweetsumm/bertabs-both
output_dir: runs/tweetsumm/bertabs-both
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
  backbone: bertabs
  pretrained: sentence-transformers/all-MiniLM-L6-v2
  dropout: 0.1
pgn:
bertabs:
  layers: 6
  heads: 8
  ffn: 2048
  dropout: 0.2
rewriter:
iur:
coref:
rac:
both:
  divergence_weight: 0.25
  divergence_from: 0.25
salience:
decode:
  beams: 5
  max_tokens: 80
  min_tokens: 0
  length_penalty: 0.95
  length_form: gnmt
  early_stopping: false
  no_repeat_ngram: 3
  precision: auto
  batch_tokens:
train:
  epochs: 5
  max_steps: 300
  batch_size: 8
  batch_tokens:
  micro_batch_tokens:
  optimizer: adamw
  lr: 0.0001
  new_lr: 0.001
  schedule: linear
  warmup_steps: 20
  weight_decay: 0.0
  max_grad_norm: 1.0
  label_smoothing: 0.1
  r_drop: 0.0
  precision: auto
  validate_every: 900
  keep_best: 1
  log_every: 10
  checkpoint_minutes: 5.0
tune:
eval:
  split: test
  renamed: false
  metrics:
  - rouge
  - bleu
  - bertscore
  bertscore_model:
  moverscore_model:
wandb:
  enabled: false
  project:
  entity:
  group:
  predictions: false
  environment: false
