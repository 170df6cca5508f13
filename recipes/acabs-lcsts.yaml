# AC-ABS as its paper sets it up for Chinese, by character, on LCSTS (2.4 million pairs), for a GPU.
# LCSTS is a folder with Part I as train.jsonl, and the pairs of Part II scored 3 or more as validation.jsonl.
task: actor-critic
output_dir: runs/acabs-lcsts
train_data: ${LCSTS}/train.jsonl
validation_data: ${LCSTS}/validation.jsonl
max_source_length: 120
max_target_length: 25
protocol: lcsts

model_type: acabs
vocabulary: characters
vocab_size: 10000  # the paper gives no size
model_config:
  embedding_size: 350
  hidden_size: 500
generation:
  num_beams: 10
  max_new_tokens: 25

likelihood_epochs: 5
actor_critic_epochs: 2
critic_every: 50
critic_warmup_steps: 0
critic_hidden_size: 500
rewards: critic
baseline: none
max_sample_tokens: 25

per_device_train_batch_size: 256  # the whole batch: divide it by the number of processes
per_device_eval_batch_size: 64
optim: adadelta
learning_rate: 1.0  # Adadelta as published; the paper names a rate only for the last two epochs
alternating_learning_rate: 0.1
policy_learning_rate: 0.1
critic_learning_rate: 0.1
lr_scheduler_type: constant
max_grad_norm: 0
save_total_limit: 2
