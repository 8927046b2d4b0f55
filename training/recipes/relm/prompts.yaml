# With learned prompts.
extends: relm.yaml
config_overrides: {prompt_length: 10}
output_dir: runs/relm-prompts
