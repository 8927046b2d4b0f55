# The consistency loss alone.
extends: craspell.yaml
config_overrides: {copy_gate: false}
output_dir: runs/noise
