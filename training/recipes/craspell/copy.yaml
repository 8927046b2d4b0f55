# The copy gate alone.
extends: craspell.yaml
config_overrides: {consistency_weight: 0.0}
output_dir: runs/copy
