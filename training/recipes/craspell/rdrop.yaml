# The consistency loss with no noise, so that only dropout differs.
extends: noise.yaml
config_overrides: {noise_sentence_rate: 0.0}
output_dir: runs/rdrop
