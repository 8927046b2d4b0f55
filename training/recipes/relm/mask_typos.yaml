# The ablation that masks typos alone.
extends: relm.yaml
config_overrides: {source_mask_mode: typos}
output_dir: runs/relm-mask_typos
