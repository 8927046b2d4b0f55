# Its baseline: a masked fine-tuned tagger, with a linear head for each other task.
extends: multi_task.yaml
method: craspell
config_overrides: {copy_gate: false, consistency_weight: 0.0, source_mask_rate: 0.2}
output_dir: runs/relm-multi_task_tagger
