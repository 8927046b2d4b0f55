# Noise drawn from the whole vocabulary.
extends: noise.yaml
config_overrides: {noise_sound_rate: 0.0, noise_shape_rate: 0.0}
output_dir: runs/random_characters
