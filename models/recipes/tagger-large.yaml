# A large tagger with every head. Its teachers are tagger-teacher.yaml with the seeds 0 to 4.
# Needs a GPU. Not run at this size.
version: 1
kind: tagger
model:
  base_model: FacebookAI/roberta-large
  base_revision: 722cf37b1afa9454edce342e7895e588b6ff1d59
  frozen_layers: 8
  lora_rank: 16
  dropout: 0
training:
  epochs: 1
  learning_rate: 6.0e-4
  warmup_epochs: 0.05
  batch_tokens: 8192
  checkpoint_steps: 1000
  threshold: 0.38
teachers:
  detectors: [runs/teacher-0, runs/teacher-1, runs/teacher-2, runs/teacher-3, runs/teacher-4]
