# Neither: the row that the paper calls cBERT.
extends: copy.yaml
config_overrides: {copy_gate: false}
output_dir: runs/tagger
