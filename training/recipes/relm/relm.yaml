# ReLM (Liu, Wu and Zhao, 2024) on ECSpell LAW. For the other domains, give --train_file.
method: relm
model_name_or_path: google-bert/bert-base-chinese
config_overrides: {source_mask_rate: 0.3, keep_pronouns: false}
train_file: [pairs/ecspell_law.tsv.xz]
validation_pairs: 100
max_steps: 5000
per_device_train_batch_size: 128
lr_scheduler_type: constant
warmup_steps: 0
weight_decay: 0.0
adam_epsilon: 1.0e-8
eval_strategy: steps
eval_steps: 100
save_total_limit: 2
output_dir: runs/relm
