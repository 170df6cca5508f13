# What scripts/train_ac.py runs without a recipe: both phases, from the bundled AC-ABS, on 48 invented pairs.
task: actor-critic
output_dir: runs/acabs-demo
model_name_or_path: acabs-gigaword
train_data: examples/pairs-train.csv
validation_data: examples/pairs-validation.csv

likelihood_epochs: 1
actor_critic_epochs: 4
critic_every: 2
rewards: {critic: 1, rouge: 1}

per_device_train_batch_size: 8
learning_rate: 3e-4
save_total_limit: 1
logging_strategy: epoch
