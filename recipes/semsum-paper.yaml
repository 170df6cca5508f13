# SemSUM as its paper sets it up, on the full Gigaword (3.8 million pairs), for a GPU.
# GIGAWORD is the `sumdata/train` folder of github.com/harvardnlp/sent-summary, unzipped.
# docs/training.md lists the overrides that give the paper's baselines and ablations.
output_dir: runs/semsum-paper
train_data:
  source_file: ${GIGAWORD}/train.article.txt
  target_file: ${GIGAWORD}/train.title.txt
validation_data:
  source_file: ${GIGAWORD}/valid.article.filter.txt
  target_file: ${GIGAWORD}/valid.title.filter.txt

vocab_size: 50000
model_config:
  backbone_config:
    d_model: 512
    encoder_layers: 4
    decoder_layers: 6
    encoder_attention_heads: 8
    decoder_attention_heads: 8
    encoder_ffn_dim: 2048
    decoder_ffn_dim: 2048
    dropout: 0.1
  graph_layers: 3
  graph_attention_heads: 4
  graph_dropout: 0.1
generation:
  num_beams: 5
  max_new_tokens: 48

num_train_epochs: 20  # the paper gives no count; the best epoch is kept
per_device_train_batch_size: 300
per_device_eval_batch_size: 300
learning_rate: 1e-4
adam_beta1: 0.9
adam_beta2: 0.999
weight_decay: 1e-5
max_grad_norm: 0
# Halved after two epochs in which the validation loss does not fall.
lr_scheduler_type: reduce_lr_on_plateau
lr_scheduler_kwargs: {factor: 0.5, patience: 1}

eval_strategy: epoch
save_strategy: epoch
save_total_limit: 2
load_best_model_at_end: true
metric_for_best_model: loss
