# CRASpell (Liu et al., 2022). The trainer's defaults are the paper's: 10 epochs, batch 32, rate 5e-5.
method: craspell
model_name_or_path: runs/cbert
config_overrides: {generator_head: linear, copy_gate: true, consistency_weight: 0.05, keep_pronouns: false}
train_file: [pairs/sighan_train.tsv.xz, pairs/wang271k_part.tsv.xz]
validation_pairs: 500
save_total_limit: 2
output_dir: runs/craspell
