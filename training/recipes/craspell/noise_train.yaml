# The tagger, trained to correct the noised text.
extends: tagger.yaml
config_overrides: {train_on_noise: true}
output_dir: runs/noise_train
