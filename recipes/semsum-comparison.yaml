# For scripts/compare_semsum.py. Every arm is the base recipe with the keys of `recipe`, and then its own.
output_dir: runs/semsum-comparison
base: semsum-gigaword-likelihood.yaml
recipe:
  train_data: {file: '${SEMSUM_DATA}/gigaword/train.jsonl.gz'}
  validation_data: null
  vocab_size: 8000
  model_config: {backbone_config: {encoder_layers: 2, dropout: 0.0}, graph_dropout: 0.0}
  per_device_train_batch_size: 32
  max_steps: 1279  # one epoch, so nothing is seen twice and dropout would only cost time
  save_strategy: 'no'
  warmup_steps: 0.08
  eval_strategy: 'no'
  disable_tqdm: true

seeds: [1, 2, 3]
arms:
  semsum: {}
  # With the same copy head, the Transformer is also the ablation "only the sentence encoder".
  transformer: {model_config: {graph_encoder: none}}
  shuffled_graphs: {shuffle_graphs: true}
  gcn: {seeds: [1], model_config: {graph_encoder: gcn, layer_aggregation: false}}
  only_graph: {seeds: [1], model_config: {backbone_config: {encoder_layers: 0}}}
  only_graph_with_adjacency:
    seeds: [1]
    model_config: {backbone_config: {encoder_layers: 0}, adjacency_edges: true}
  no_layer_aggregation: {seeds: [1], model_config: {layer_aggregation: false}}
  no_separate_maps: {seeds: [1], model_config: {separate_maps: false}}
  # Not in the paper. Does a graph tell anything where no encoder does, and is the graph encoder too small?
  only_shuffled_graphs: {seeds: [1], shuffle_graphs: true, model_config: {backbone_config: {encoder_layers: 0}}}
  wide_graph: {seeds: [1], model_config: {graph_hidden_size: 256, graph_ffn_size: 512, graph_layers: 3}}

# `paper` has ROUGE-1, 2 and L from Jin, Wang and Wan (2020), who trained on 3.8 million pairs.
tables:
  validation:
    data: {file: '${SEMSUM_DATA}/gigaword/validation.jsonl.gz', max_rows: 2000}
    paper:  # Table 5, on its own development set
      semsum: [48.25, 26.54, 45.14]
      transformer: [47.14, 24.94, 44.00]
      only_graph: [47.28, 25.21, 44.17]
      only_graph_with_adjacency: [47.50, 25.51, 44.39]
      no_layer_aggregation: [48.02, 25.83, 44.82]
      no_separate_maps: [47.82, 25.57, 44.59]
  test:
    data: {file: '${SEMSUM_DATA}/gigaword/test.jsonl.gz'}
    paper:  # Table 2. Its baselines have no copy head, and our copy of it lacks their ROUGE-1.
      semsum: [38.78, 19.75, 36.09]
      transformer: [null, 18.08, 34.22]
      gcn: [null, 19.03, 34.89]

# What --rehearse replaces.
rehearsal:
  output_dir: runs/semsum-comparison-rehearsal
  seeds: [1, 2]
  recipe:
    train_data: {max_rows: 64}
    encoder_from: null
    vocab_size: 500
    model_config:
      backbone_config:
        {d_model: 24, encoder_layers: 1, decoder_layers: 1, encoder_ffn_dim: 24, decoder_ffn_dim: 24}
      graph_hidden_size: 8
      graph_ffn_size: 8
    generation: {num_beams: 2, max_new_tokens: 6}
    max_steps: 4
    per_device_train_batch_size: 8
    save_strategy: 'no'
  tables:
    validation: {data: {max_rows: 16}}
    test: {data: {max_rows: 16}}
