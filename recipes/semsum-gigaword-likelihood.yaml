# The default's first stage: SemSUM on MiniLM's encoder, with a narrow graph encoder and a two-layer decoder.
output_dir: runs/semsum-gigaword-likelihood
train_data:
  - file: ${SEMSUM_DATA}/gigaword/train.jsonl.gz
    repeat: 3
    fill_masks: 0.7
  - file: ${SEMSUM_DATA}/reuters-companies/train.jsonl.gz
    max_rows: 56000
    drop_unsupported_numbers: true
  - file: ${SEMSUM_DATA}/reuters-1987/train.jsonl.gz
    drop_unsupported_numbers: true
validation_data:
  file: ${SEMSUM_DATA}/gigaword/validation.jsonl.gz
  max_rows: 500
max_source_length: 96
max_target_length: 32

encoder_from: sentence-transformers/all-MiniLM-L6-v2
vocab_size: 14500
copy_only: '[\d#]|^\[UNK\]$'
model_config:
  backbone_config:
    max_position_embeddings: 256
    decoder_layers: 2
    decoder_attention_heads: 6
    dropout: 0.1
  graph_hidden_size: 128
  graph_layers: 2
  graph_ffn_size: 256
  copy_projection: true
generation:
  num_beams: 4
  max_new_tokens: 32
  no_repeat_ngram_size: 3
  repetition_penalty: 2.5
  length_penalty: 1.2

num_train_epochs: 1
per_device_train_batch_size: 48
per_device_eval_batch_size: 32
train_sampling_strategy: group_by_length
learning_rate: 9e-4
encoder_learning_rate: 2.5e-4
warmup_steps: 300
adam_beta2: 0.98
weight_decay: 0.05
bf16: auto

predict_with_generate: true
protocol: gigaword
eval_strategy: steps
eval_steps: 1000
save_steps: 500
save_total_limit: 2
logging_steps: 100
