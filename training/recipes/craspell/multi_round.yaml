# The tagger, fed its own output until nothing changes.
extends: tagger.yaml
decoding_overrides: {rounds: 5}
output_dir: runs/multi_round
