# One new layer on TNEWS, over a frozen corrector.
model_name_or_path: runs/relm
probe: true
task_files: {tnews: tasks/tnews_train.jsonl.xz}
task_test_files: {tnews: tasks/tnews_dev.jsonl.xz}
max_steps: 5000
per_device_train_batch_size: 128
save_total_limit: 2
output_dir: runs/relm-probe
