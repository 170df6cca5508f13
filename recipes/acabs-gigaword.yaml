# The bundled AC-ABS: the alternating phase, from the output of acabs-gigaword-likelihood.yaml.
task: actor-critic
output_dir: runs/acabs-gigaword
model_name_or_path: runs/acabs-gigaword-likelihood
train_data:
  - file: ${SEMSUM_DATA}/gigaword/train.jsonl.gz
    fill_masks: 0.7
  - file: ${SEMSUM_DATA}/reuters-companies/train.jsonl.gz
    max_rows: 10000
    drop_unsupported_numbers: true
validation_data:
  file: ${SEMSUM_DATA}/gigaword/validation.jsonl.gz
  max_rows: 500
max_source_length: 96
max_target_length: 32
protocol: gigaword
generation:
  repetition_penalty: 2.5
  length_penalty: 1.2

likelihood_epochs: 0
max_steps: 900
critic_warmup_steps: 600
critic_every: 3
critic_hidden_size: 128
rewards: {rouge: 1, critic: 0.1, no_defects: 0.12}
baseline: leave_one_out
max_sample_tokens: 24

per_device_train_batch_size: 32
per_device_eval_batch_size: 32
train_sampling_strategy: group_by_length
learning_rate: 2e-4
policy_learning_rate: 1.2e-3  # a third of it is left when the critic's warm-up ends
critic_learning_rate: 2e-3
warmup_steps: 10
adam_beta2: 0.98
bf16: auto

eval_strategy: steps
eval_steps: 150
save_steps: 150  # acabs-comparison.yaml starts from checkpoint-600
load_best_model_at_end: false  # ROUGE alone would not count the defects that this phase removes
logging_steps: 30
