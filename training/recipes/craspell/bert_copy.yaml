# The copy gate, from plain BERT.
extends: copy.yaml
model_name_or_path: google-bert/bert-base-chinese
output_dir: runs/bert_copy
