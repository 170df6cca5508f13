# AC-ABS as its paper sets it up, on the full Gigaword (3.8 million pairs), for a GPU.
# GIGAWORD is the `sumdata/train` folder of github.com/harvardnlp/sent-summary, unzipped.
task: actor-critic
output_dir: runs/acabs-paper
train_data:
  source_file: ${GIGAWORD}/train.article.txt
  target_file: ${GIGAWORD}/train.title.txt
validation_data:
  source_file: ${GIGAWORD}/valid.article.filter.txt
  target_file: ${GIGAWORD}/valid.title.filter.txt
  max_rows: 2000
max_source_length: 100
max_target_length: 50
protocol: gigaword

model_type: acabs
vocab_size: 50000  # the paper gives no size
model_config:
  embedding_size: 300
  hidden_size: 500
generation:
  num_beams: 10
  max_new_tokens: 50

likelihood_epochs: 5
actor_critic_epochs: 2
critic_every: 50
critic_warmup_steps: 0
critic_hidden_size: 500
rewards: critic
baseline: none
max_sample_tokens: 50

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
