# The default's size with neither graph nor copying, which CTranslate2 can run too: for scripts/benchmark.py.
output_dir: runs/benchmark-transformer
train_data:
  - file: ${SEMSUM_DATA}/gigaword/train.jsonl.gz
    repeat: 2
max_source_length: 96
max_target_length: 32

encoder_from: sentence-transformers/all-MiniLM-L6-v2
vocab_size: 14500
model_config:
  backbone_config:
    max_position_embeddings: 256
    decoder_layers: 2
    decoder_attention_heads: 6
    dropout: 0.0
  graph_encoder: none
  use_copy: false
generation:
  num_beams: 4
  max_new_tokens: 32
  no_repeat_ngram_size: 3

num_train_epochs: 1
per_device_train_batch_size: 32
train_sampling_strategy: group_by_length
learning_rate: 9e-4
encoder_learning_rate: 2.5e-4
warmup_steps: 200
adam_beta2: 0.98
weight_decay: 0.05
bf16: auto

save_steps: 500
save_total_limit: 1
logging_steps: 100
