# Spelling, AFQMC and TNEWS, through templates on the one masked-LM head.
extends: relm.yaml
task_files: {afqmc: tasks/afqmc_train.jsonl.xz, tnews: tasks/tnews_train.jsonl.xz}
task_test_files: {afqmc: tasks/afqmc_dev.jsonl.xz, tnews: tasks/tnews_dev.jsonl.xz}
max_steps: -1
num_train_epochs: 15
lr_scheduler_type: linear
warmup_steps: 0.1
output_dir: runs/relm-multi_task
