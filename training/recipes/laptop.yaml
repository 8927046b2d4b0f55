# Give this after a paper's recipe to scale it to a CPU. Add --bf16 if the CPU has AVX-512 BF16 or AMX.
config_overrides: {attention_probs_dropout_prob: 0.0}
lora_rank: 32
learning_rate: 5.0e-4
lr_scheduler_type: linear
warmup_steps: 0.05
per_device_train_batch_size: 16
train_sampling_strategy: group_by_length
max_steps: 400
validation_pairs: 0  # the rate decays to 0, so the last checkpoint is kept
save_steps: 100
logging_steps: 25
