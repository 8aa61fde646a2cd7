# The default model: a second stage, which adds text of many genres. Train tagger-base-start.yaml
# first.
version: 1
kind: tagger
model:
  base_model: sentence-transformers/all-MiniLM-L12-v2
  base_revision: a50ef00143b4d5391434df20ae11632588ac25be
  dropout: 0
  initial_tagger: runs/tagger-base-start
training:
  epochs: 1
  learning_rate: 1.2e-4
  head_learning_rate: 6.0e-4
  warmup_epochs: 0.05
  seed: 1
  batch_tokens: 1024
  checkpoint_steps: 200
  threshold: 0.38  # For calibrated scores, F1 peaks at half the best F1.
teachers:
  detectors: [melbert, large]
  token_count: 1_000_000
