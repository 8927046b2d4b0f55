# The tagger, with some correct characters masked (Wu et al., 2023).
extends: tagger.yaml
config_overrides: {source_mask_rate: 0.2}
output_dir: runs/relm-masked_fine_tuning
