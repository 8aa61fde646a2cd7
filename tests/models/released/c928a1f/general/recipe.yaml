version: 1
kind: general-domains
model:
  base_model: encoder
  source_penalty: 0.3
  target_penalty: 0.3
  precision: 0.7
