# A model that owes nothing to research-only data: an openly licensed encoder, your pairs, and no graph,
# because the bundled parser learned from Wall Street Journal text.
#   semsum train recipes/own-data.yaml --train_data pairs.csv
# docs/training.md shows how to add graphs from a parser of your own.
output_dir: runs/own-data

encoder_from: sentence-transformers/all-MiniLM-L6-v2
vocab_size: 14500
copy_only: '\d|^\[UNK\]$'
parser: null
model_config:
  backbone_config:
    max_position_embeddings: 256
    decoder_layers: 2
    decoder_attention_heads: 6
  graph_encoder: none
  graph_hidden_size: 128
  graph_layers: 2
  graph_ffn_size: 256
  copy_projection: true
generation:
  num_beams: 4
  no_repeat_ngram_size: 3

num_train_epochs: 3
per_device_train_batch_size: 48
train_sampling_strategy: group_by_length
learning_rate: 9e-4
encoder_learning_rate: 2.5e-4
warmup_steps: 0.05
adam_beta2: 0.98
weight_decay: 0.05
bf16: auto

predict_with_generate: true
save_steps: 500
save_total_limit: 2
logging_steps: 100
