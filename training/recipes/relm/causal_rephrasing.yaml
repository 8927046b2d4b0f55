# Autoregressive rephrasing. Any causal language model can be the base.
extends: relm.yaml
method: causal
model_name_or_path: uer/gpt2-chinese-cluecorpussmall
config_overrides: {source_mask_rate: 0.2}
per_device_train_batch_size: 32
lr_scheduler_type: linear
warmup_steps: 0.06
weight_decay: 0.01
output_dir: runs/relm-causal_rephrasing
