# The bundled model of `--size large`: a third epoch, with the held-out texts too.
# Run melbert-large-start.yaml first. Its held-out texts chose the threshold.
version: 1
kind: finetune
model:
  detector: runs/melbert-large-start
data:
  train: vua20
  dev_fraction: 0
training:
  epochs: 1
  learning_rate: 2.5e-4
  warmup_epochs: 0.05
  average_after_epochs: 0.3
  positive_weight: 2
  batch_tokens: 400
  checkpoint_steps: 50
  seed: 1
  save_float16: true
