# The same with learned prompts: 10 for spelling, and 3 for each other task.
extends: multi_task.yaml
config_overrides: {prompt_length: 10}
output_dir: runs/relm-multi_task_prompts
