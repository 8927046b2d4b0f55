# The BERT tagging baseline.
extends: relm.yaml
method: craspell
config_overrides: {copy_gate: false, consistency_weight: 0.0, source_mask_rate: 0.0}
output_dir: runs/relm-tagger
