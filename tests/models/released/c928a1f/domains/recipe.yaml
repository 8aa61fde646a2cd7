version: 1
kind: domains
training:
  epochs: 4
  learning_rate: 0.3
  warmup_epochs: 0.2
  weight_decay: 0.01
  positive_weight: 2.0
  batch_tokens: 400
  batch_size: 8
  checkpoint_steps: 100
  seed: 0
model:
  base_model: encoder
  source_penalty: 0.1
  target_penalty: 0.01
data:
  train: domains.csv
  dev_fraction: 0.15
  answered: 0.98
