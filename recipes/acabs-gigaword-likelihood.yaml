# The first phase of the bundled AC-ABS: a small copying model on MiniLM's embeddings, trained by likelihood.
# acabs-gigaword.yaml goes on from its output.
output_dir: runs/acabs-gigaword-likelihood
train_data:
  - file: ${SEMSUM_DATA}/gigaword/train.jsonl.gz
    repeat: 4
    fill_masks: 0.7
  - file: ${SEMSUM_DATA}/reuters-companies/train.jsonl.gz
    max_rows: 50000
    drop_unsupported_numbers: true
  - file: ${SEMSUM_DATA}/reuters-1987/train.jsonl.gz
    drop_unsupported_numbers: true
validation_data:
  file: ${SEMSUM_DATA}/gigaword/validation.jsonl.gz
  max_rows: 500
max_source_length: 96
max_target_length: 32

model_type: acabs
embeddings_from: sentence-transformers/all-MiniLM-L6-v2
vocab_size: 12000
copy_only: '[\d#]|^\[UNK\]$'
model_config:
  embedding_size: 256
  hidden_size: 256
  dropout: 0.1
  use_copy: true
  tie_word_embeddings: true
generation:
  num_beams: 4
  max_new_tokens: 32
  no_repeat_ngram_size: 3

num_train_epochs: 1
per_device_train_batch_size: 64
per_device_eval_batch_size: 32
train_sampling_strategy: group_by_length
learning_rate: 6e-3
warmup_steps: 100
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
