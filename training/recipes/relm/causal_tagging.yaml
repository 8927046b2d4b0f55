# The causal model as a tagger, which sees only to its left.
extends: causal_rephrasing.yaml
config_overrides: {rephrases: false, source_mask_rate: 0.0}
output_dir: runs/relm-causal_tagging
