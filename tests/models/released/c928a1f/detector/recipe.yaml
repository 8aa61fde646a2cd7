version: 1
kind: detector
training:
  epochs: 6
  learning_rate: 0.02
  warmup_epochs: 0.2
  average_after_epochs: 4.0
  weight_decay: 0.01
  positive_weight: 2.0
  batch_tokens: 64
  checkpoint_steps: 100
  seed: 0
  save_float16: true
model:
  base_model: encoder
  frozen_layers: 1
  lora_rank: 4
  dropout: 0.1
  max_tokens: 256
  per_target: false
  mip: true
  spv: true
  head_size: 16
data:
  train: labels.csv
  dev_fraction: 0.15
