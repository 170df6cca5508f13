# The bundled large model: the output of semsum-gigaword-base-likelihood.yaml, with a keyword head.
task: keywords
output_dir: runs/semsum-gigaword-base
model_name_or_path: runs/semsum-gigaword-base-likelihood
train_data:
  - file: ${SEMSUM_DATA}/gigaword/train.jsonl.gz
    fill_masks: 0.5
  - file: ${SEMSUM_DATA}/reuters-companies/train.jsonl.gz
    max_rows: 2500
  - file: ${SEMSUM_DATA}/google-compression/train.jsonl.gz
    max_rows: 1500
validation_data:
  file: ${SEMSUM_DATA}/gigaword/validation.jsonl.gz
  max_rows: 500
max_source_length: 96

keyword_head_size: 384
keyword_weight: 3
generation:
  num_beams: 16  # for the head to choose from; 32 gained no more
  early_stopping: true

num_train_epochs: 1
per_device_train_batch_size: 32
per_device_eval_batch_size: 32
train_sampling_strategy: group_by_length
learning_rate: 3e-3
warmup_steps: 50
weight_decay: 0.1
bf16: auto

save_steps: 500
save_total_limit: 1
logging_steps: 100
