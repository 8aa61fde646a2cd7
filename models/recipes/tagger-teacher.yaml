# A large tagger trained on the labels alone, as a teacher. Needs a GPU. Not run at this size.
version: 1
kind: tagger
model:
  base_model: FacebookAI/roberta-large
  base_revision: 722cf37b1afa9454edce342e7895e588b6ff1d59
training:
  epochs: 4
  learning_rate: 2.0e-5
  head_learning_rate: 5.0e-4
  warmup_epochs: 0.4
  batch_tokens: 2048
  checkpoint_steps: 500
  seed: 0
