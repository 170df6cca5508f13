# Fine-tunes the default on your own pairs:
#   semsum train recipes/finetune.yaml --train_data pairs.csv
# To follow ROUGE on held-out pairs, add: --validation_data held-out.csv --eval_strategy epoch
output_dir: runs/finetune
model_name_or_path: semsum-gigaword

num_train_epochs: 3
per_device_train_batch_size: 16
train_sampling_strategy: group_by_length
learning_rate: 2e-4
encoder_learning_rate: 7e-5
warmup_steps: 0.05
weight_decay: 0.05
bf16: auto

predict_with_generate: true
save_steps: 500
save_total_limit: 2
logging_steps: 50
