# The first stage of the default model: the labelled data, with the teachers' outputs for it. It
# needs the NLTK corpora that the manual lists. Train tagger-base.yaml next.
version: 1
kind: tagger
model:
  base_model: sentence-transformers/all-MiniLM-L12-v2
  base_revision: a50ef00143b4d5391434df20ae11632588ac25be
  dropout: 0
training:
  epochs: 2
  learning_rate: 1.5e-4
  head_learning_rate: 1.5e-3
  warmup_epochs: 0.1
  batch_tokens: 1024
  checkpoint_steps: 200
  threshold: 0.38  # For calibrated scores, F1 peaks at half the best F1.
teachers:
  detectors: [melbert, large]
  token_count: 0
