# The large model's first stage: SemSUM around flan-t5-base, which stays frozen under low-rank updates.
output_dir: runs/semsum-gigaword-base-likelihood
train_data:
  - file: ${SEMSUM_DATA}/gigaword/train.jsonl.gz
    max_rows: 12000
    fill_masks: 0.5
  # Its vocabulary is cased, and only these pairs show it capitals.
  - file: ${SEMSUM_DATA}/reuters-companies/train.jsonl.gz
    max_rows: 2500
    drop_unsupported_numbers: true
validation_data:
  file: ${SEMSUM_DATA}/gigaword/validation.jsonl.gz
  max_rows: 500
max_source_length: 96
max_target_length: 32

backbone: google/flan-t5-base
lora:
  r: 8
  lora_alpha: 32
  # With the encoder's first ten layers untouched, a step needs no gradient for them.
  target_modules: '(decoder\.block\.\d+|encoder\.block\.1[01])\..*\.(q|k|v|o|wo)'
model_config:
  backbone_config:
    dropout_rate: 0.0
    dense_act_fn: gelu_pytorch_tanh  # T5's own function, as one kernel
  graph_hidden_size: 128
  graph_layers: 2
  graph_ffn_size: 256
  graph_dropout: 0.0
generation:
  num_beams: 4
  max_new_tokens: 32
  no_repeat_ngram_size: 3
  repetition_penalty: 1.5
  encoder_repetition_penalty: 1.35  # favours the source's tokens

num_train_epochs: 1
per_device_train_batch_size: 32
per_device_eval_batch_size: 32
train_sampling_strategy: group_by_length
learning_rate: 4e-4
warmup_steps: 20
adam_beta2: 0.98
bf16: auto

protocol: gigaword
save_steps: 100
save_total_limit: 2
logging_steps: 25
