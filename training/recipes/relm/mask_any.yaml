# The ablation that masks any character.
extends: relm.yaml
config_overrides: {source_mask_mode: any}
output_dir: runs/relm-mask_any
