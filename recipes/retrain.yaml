# For scripts/retrain.py. A stage is the recipe of that name, with its share of the time and any other keys.
output_dir: runs/retrain
minutes: 180
stages:
  dm_parser: {share: 7}
  semsum_gigaword_likelihood: {share: 7}
  semsum_gigaword_rewards: {share: 4}
  semsum_gigaword: {share: 1}
  acabs_gigaword_likelihood: {share: 3}
  acabs_gigaword: {share: 1, save_total_limit: 2}

# What --rehearse replaces.
rehearsal:
  output_dir: runs/retrain-rehearsal
  minutes: 2
  stages:
    dm_parser:
      share: 1.5
      train_data: {file: '${SEMSUM_DATA}/dm/train.sdp.gz', last_rows: 500}
      model_config: {hidden_size: 32, embedding_size: 32, edge_size: 32, label_size: 8, draft_size: 8}
      per_device_train_batch_size: 16
    semsum_gigaword_likelihood:
      <<: &little
        share: 1
        train_data: {file: '${SEMSUM_DATA}/gigaword/train.jsonl.gz', max_rows: 200, fill_masks: 0.7}
        validation_data: {max_rows: 8}
        generation: {num_beams: 2, max_new_tokens: 8}
        per_device_train_batch_size: 8
      vocab_size: 2000
      model_config: {backbone_config: {encoder_layers: 1, decoder_layers: 1}}
    semsum_gigaword_rewards:
      <<: *little
      max_sample_tokens: 8
    semsum_gigaword: *little
    acabs_gigaword_likelihood:
      <<: *little
      vocab_size: 2000
      model_config: {embedding_size: 32, hidden_size: 32}
    acabs_gigaword:
      <<: *little
      max_sample_tokens: 8
