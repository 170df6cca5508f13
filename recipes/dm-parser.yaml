# The bundled DM parser.
task: parser
output_dir: runs/dm-parser
train_data:
  - ${SEMSUM_DATA}/dm/train.sdp.gz
  # Users parse news, so the file's last part, the Wall Street Journal, counts twice.
  - file: ${SEMSUM_DATA}/dm/train.sdp.gz
    last_rows: 33027
validation_data: ${SEMSUM_DATA}/dm/validation.sdp.gz

embeddings_from: sentence-transformers/all-MiniLM-L6-v2
vocab_size: 14500
model_config:
  edge_size: 192
  label_size: 48
  draft_size: 64
  valency_loss: 0.5
  dropout: 0.2
  word_dropout: 0.05

max_steps: 5900
per_device_train_batch_size: 192
per_device_eval_batch_size: 64
muon: true
learning_rate: 5e-3
lr_scheduler_type: warmup_stable_decay
lr_scheduler_kwargs: {num_decay_steps: 3900, decay_type: linear}
warmup_steps: 100
adam_beta2: 0.95
weight_decay: 0.1
max_grad_norm: 30
bf16: auto

eval_strategy: steps
eval_steps: 500
save_steps: 250
save_total_limit: 2
logging_steps: 50
