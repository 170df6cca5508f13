# For scripts/compare_actor_critic.py: each arm overrides the keys that follow the list.
seconds: 50
seeds: [1, 2, 3]
skip_rows: 500  # the validation rows on which settings and checkpoints are chosen
arms:
  likelihood: {likelihood_epochs: 100, actor_critic_epochs: 0}
  critic: {rewards: critic, baseline: none}
  critic-self-critical: {rewards: critic, baseline: self_critical}
  rouge-leave-one-out: {rewards: rouge, baseline: leave_one_out, policy_learning_rate: 3e-4}
  mixed-leave-one-out:
    rewards: {rouge: 1, critic: 0.1, no_defects: 0.2, faithfulness: 0.1}
    baseline: leave_one_out
    policy_learning_rate: 4e-4

output_dir: runs/acabs-comparison
# The end of the critic's warm-up: the actor has had only likelihood, and the critic 600 updates.
model_name_or_path: runs/acabs-gigaword/checkpoint-600
train_data:
  file: ${SEMSUM_DATA}/gigaword/train.jsonl.gz
  fill_masks: 0.7
validation_data:
  file: ${SEMSUM_DATA}/gigaword/validation.jsonl.gz
  max_rows: 2000
max_source_length: 96
max_target_length: 32
protocol: gigaword
generation:
  num_beams: 4
  no_repeat_ngram_size: 0
  repetition_penalty: 1.0
  length_penalty: 1.0

likelihood_epochs: 0
actor_critic_epochs: 100
critic_every: 5
critic_warmup_steps: 0
critic_hidden_size: 128
max_sample_tokens: 24

per_device_train_batch_size: 32
per_device_eval_batch_size: 32
train_sampling_strategy: group_by_length
learning_rate: 1e-4
lr_scheduler_type: constant_with_warmup
warmup_steps: 3
adam_beta2: 0.98
bf16: auto

predict_with_generate: true
save_strategy: no
logging_steps: 10
disable_tqdm: true
