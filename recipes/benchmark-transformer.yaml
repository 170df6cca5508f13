# The default's Transformer without its graph encoder and copy head, which CTranslate2 can run too.
# scripts/train_benchmark_transformer.py makes the starting point, and runs this.
output_dir: runs/benchmark-transformer
model_name_or_path: runs/benchmark-transformer-start
train_data:
  - file: ${SEMSUM_DATA}/gigaword/train.jsonl.gz
    repeat: 2
max_source_length: 96
max_target_length: 32
generation:
  repetition_penalty: 1.0
  encoder_repetition_penalty: 1.0
  length_penalty: 1.0

num_train_epochs: 1
per_device_train_batch_size: 48
train_sampling_strategy: group_by_length
learning_rate: 6e-4
encoder_learning_rate: 2e-4
warmup_steps: 50
adam_beta2: 0.98
weight_decay: 0.05
bf16: auto

save_steps: 500
save_total_limit: 1
logging_steps: 100
