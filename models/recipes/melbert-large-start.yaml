# The first two epochs of the large bundled model. melbert-large.yaml goes on from it.
version: 1
model:
  base_model: FacebookAI/roberta-large
  base_revision: 722cf37b1afa9454edce342e7895e588b6ff1d59
  layers: 24
  frozen_layers: 8
  lora_rank: 16
data:
  train: vua20
training:
  epochs: 2
  learning_rate: 4.0e-4
  warmup_epochs: 0.15
  average_after_epochs: 1
  positive_weight: 2
  batch_tokens: 400
  checkpoint_steps: 50
  save_float16: true
