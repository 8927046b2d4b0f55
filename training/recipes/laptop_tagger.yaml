# The same for a tagger, which a short run must start from plain BERT and its pre-trained head.
extends: laptop.yaml
model_name_or_path: google-bert/bert-base-chinese
config_overrides: {generator_head: mlm}
