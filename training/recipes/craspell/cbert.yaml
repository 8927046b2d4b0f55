# cBERT, which the paper's models start from: BERT, further trained to undo confusion-set corruptions (PLOME, Liu et al. 2021).
# The corruption follows PLOME's code. The text and the schedule are ours.
method: craspell
model_name_or_path: google-bert/bert-base-chinese
config_overrides: {generator_head: mlm, copy_gate: false, consistency_weight: 0.0}
pretrain_text: [text/wikipedia.txt.xz, text/abstracts.txt.xz, text/tech_articles.txt.xz]
corruption: cbert
output_dir: runs/cbert
max_steps: 20000
save_steps: 2000
