# Not in the paper: each slot has its source character's position, so a short run learns to copy.
extends: relm.yaml
config_overrides: {aligned_slots: true}
output_dir: runs/relm-aligned
