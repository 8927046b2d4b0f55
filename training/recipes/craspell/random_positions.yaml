# Noise anywhere in the sentence.
extends: noise.yaml
config_overrides: {noise_anywhere: true}
output_dir: runs/random_positions
