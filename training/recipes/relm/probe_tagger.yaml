# The same over the tagger.
extends: probe.yaml
model_name_or_path: runs/relm-tagger
output_dir: runs/relm-probe_tagger
