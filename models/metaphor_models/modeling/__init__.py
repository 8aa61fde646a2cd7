"""The torch models: the tagger, MelBERT and its baselines, and MetaMapper."""
