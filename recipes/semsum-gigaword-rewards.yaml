# The default's second stage: the output of semsum-gigaword-likelihood.yaml, trained on against rewards.
task: actor-critic
output_dir: runs/semsum-gigaword-rewards
model_name_or_path: runs/semsum-gigaword-likelihood
train_data:
  - file: ${SEMSUM_DATA}/gigaword/train.jsonl.gz
    max_rows: 24000
    fill_masks: 0.7
  - file: ${SEMSUM_DATA}/reuters-companies/train.jsonl.gz
    skip_rows: 56000  # the first stage has seen those
    max_rows: 8000
    drop_unsupported_numbers: true
  # General news. A larger share makes headlines into sentences.
  - file: ${SEMSUM_DATA}/google-compression/train.jsonl.gz
    max_rows: 2000
    headlinese: true
validation_data:
  file: ${SEMSUM_DATA}/gigaword/validation.jsonl.gz
  max_rows: 500
max_source_length: 96
max_target_length: 32
protocol: gigaword
generation:
  encoder_repetition_penalty: 1.3  # favours the source's tokens

likelihood_epochs: 0
actor_critic_epochs: 1
rewards: {rouge: 1, critic: 0.05, faithfulness: 0.05, no_defects: 0.08}
baseline: leave_one_out
temperature: 0.5
max_sample_tokens: 20
critic_warmup_steps: 0.04
critic_every: 10
critic_hidden_size: 128

per_device_train_batch_size: 32
per_device_eval_batch_size: 32
train_sampling_strategy: group_by_length
learning_rate: 5e-5
encoder_learning_rate: 2e-5
policy_learning_rate: 6e-5
critic_learning_rate: 2e-3
warmup_steps: 10
adam_beta2: 0.98
bf16: auto

eval_strategy: 'no'
save_steps: 200
save_total_limit: 2
logging_steps: 50
