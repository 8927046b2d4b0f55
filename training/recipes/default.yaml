# The default model. `make default-model DATA=directory` runs this and copies the result into the package.
model_name_or_path: google-bert/bert-base-chinese
model_revision: 8f23c25b06e129b6c986331a13d8d025a92cf0ea
config_overrides:
  generator_head: mlm
  error_model: true
  second_look: true
  hidden_dropout_prob: 0.0
  attention_probs_dropout_prob: 0.0
  noise_sentence_rate: 0.15
  window_length: 152
decoding_overrides:  # chosen on the development set
  threshold: 0.5  # 0.45 has the best mean F1, but changes more correct sentences
  delta_scale: 0.8
  word_weight: 0.2
  edit_bias: -1.5
  # The encoder's training text often has 的 for 地 and 得, so the biases offset its preference for 的.
  particle_prior: [0.8, 3.0, -2.5, 0.5]
  repeat_bias: 1.5
  idiom_bias: 3.0
  suspect_threshold: 0.006
  length_bias: [-1, -1, -1.5, -1, -1, -3, -3]
  spare_suspects: 4
  characters_per_suspect: 30
  rounds: 3
  round_reach: 3
  score_temperature: 2.0  # by logistic regression of each edit's correctness on its log-odds
lora_rank: 32
save_delta: true

train_file: [pairs/cscd_dev.tsv.xz]
held_out_pairs: 500  # part of the development set
pair_repeats: 2
fit_error_model: true
build_word_model: true
clean_text:
  text/wikipedia.txt.xz: 1000000
  text/abstracts.txt.xz: 450000
  text/counselling_chat.txt.xz: 250000
  text/dialogue.txt.xz: 250000
  text/tech_articles.txt.xz: 250000
  text/law_national.txt.xz: 120000
  text/law_judicial.txt.xz: 100000
  text/law_local.txt.xz: 100000
  text/tatoeba.txt.xz: 120000
  text/news_ntrex.txt.xz: 80000
  text/recipes.txt.xz: 60000
  text/tech_books.txt.xz: 60000
length_text:
  text/wikipedia.txt.xz: 650000
  text/abstracts.txt.xz: 200000
  text/counselling_chat.txt.xz: 80000
  text/dialogue.txt.xz: 100000
  text/tech_articles.txt.xz: 120000
  text/law_national.txt.xz: 60000
  text/law_judicial.txt.xz: 60000
  text/law_local.txt.xz: 80000
  text/tatoeba.txt.xz: 40000
  text/news_ntrex.txt.xz: 80000
  text/recipes.txt.xz: 30000
  text/tech_books.txt.xz: 20000
  text/forum_unproofread.txt.xz: 60000

output_dir: runs/default
num_train_epochs: 1
per_device_train_batch_size: 32
train_sampling_strategy: group_by_length
learning_rate: 3.0e-4
warmup_steps: 0.03
bf16: true
logging_steps: 50
save_steps: 200
