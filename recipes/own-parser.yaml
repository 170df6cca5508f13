# A parser from your own graphs, in SDP 2015 or CoNLL-U:
#   semsum train recipes/own-parser.yaml --train_data graphs.sdp
# To follow labelled F1, add: --validation_data held-out.sdp --eval_strategy epoch
task: parser
output_dir: runs/own-parser
embeddings_from: sentence-transformers/all-MiniLM-L6-v2

num_train_epochs: 10
per_device_train_batch_size: 64
learning_rate: 2.5e-3
warmup_steps: 0.03
adam_beta2: 0.95
weight_decay: 0.05
max_grad_norm: 20
bf16: auto

save_strategy: epoch
save_total_limit: 2
logging_steps: 100
