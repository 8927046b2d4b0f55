# The tagger, from plain BERT.
extends: tagger.yaml
model_name_or_path: google-bert/bert-base-chinese
output_dir: runs/bert
