# The zero-shot model: one typo in each row of clean text. The paper had 34M sentences of Wikipedia and news.
method: relm
model_name_or_path: google-bert/bert-base-chinese
config_overrides: {keep_pronouns: false}
pretrain_text: [text/wikipedia.txt.xz, text/news_ntrex.txt.xz]
corruption: relm
max_steps: 60000
per_device_train_batch_size: 128
gradient_accumulation_steps: 4  # 4,096 rows a step on the paper's eight GPUs
save_total_limit: 2
output_dir: runs/relm-pretrain
