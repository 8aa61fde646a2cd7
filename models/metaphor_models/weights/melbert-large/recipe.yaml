version: 1
kind: finetune
training:
  epochs: 1
  learning_rate: 0.00025
  warmup_epochs: 0.05
  average_after_epochs: 0.3
  weight_decay: 0.01
  positive_weight: 2.0
  batch_tokens: 400
  checkpoint_steps: 50
  seed: 1
  save_float16: true
model:
  detector: runs/melbert-large-start
data:
  train: vua20
  dev_fraction: 0.0
