# The bundled DM parser.
task: parser
output_dir: runs/dm-parser
train_data: ${SEMSUM_DATA}/dm/train.sdp.gz
validation_data: ${SEMSUM_DATA}/dm/validation.sdp.gz

embeddings_from: sentence-transformers/all-MiniLM-L6-v2
vocab_size: 14000
model_config:
  dropout: 0.2
  word_dropout: 0.05

num_train_epochs: 10
per_device_train_batch_size: 64
per_device_eval_batch_size: 64
learning_rate: 2.5e-3
warmup_steps: 300
adam_beta2: 0.95
weight_decay: 0.05
max_grad_norm: 20
bf16: auto

eval_strategy: epoch
save_strategy: epoch
save_total_limit: 2
logging_steps: 100
