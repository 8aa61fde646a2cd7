version: 1
kind: tagger
training:
  epochs: 1
  learning_rate: 0.00012
  warmup_epochs: 0.05
  weight_decay: 0.01
  positive_weight: 2.0
  batch_tokens: 1024
  checkpoint_steps: 200
  seed: 1
  head_learning_rate: 0.0006
  threshold: 0.38
model:
  base_model: sentence-transformers/all-MiniLM-L12-v2
  base_revision: a50ef00143b4d5391434df20ae11632588ac25be
  frozen_layers: 0
  dropout: 0.0
  initial_tagger: runs/tagger-base-start
teachers:
  detectors:
  - melbert
  - large
  token_count: 1000000
