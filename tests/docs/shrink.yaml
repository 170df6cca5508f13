# How tests/test_docs.py shortens long examples. It runs each page in a copy of the repository, after making
# these replacements there. A key is a glob of files. Under it, each regular expression (multi-line) has its
# replacement, in which \g<0> is the match. To change a recipe, append keys at \Z: the later key wins.

"**/*.md":
  '\\\n +': ''  # first, a continued command becomes one line
  # `make` uses this environment, and `make test` runs one file.
  '^make test\b': 'PYTEST_ADDOPTS=tests/data/test_writing.py \g<0>'
  '\bmake(?= (run|test)\b)': 'make --old-file .venv/.installed'
  '^tail -f': 'cat'
  'tests/evaluation/test_perl_parity.py': '\g<0> -k irregular'
  # Several GPUs or machines become two CPU processes. The later flag wins.
  'accelerate launch --.*?(?= -m | scripts/)': >-
    ACCELERATE_USE_CPU=true \g<0> --multi_gpu --num_processes 2 --num_machines 1 --machine_rank 0
    --main_process_ip 127.0.0.1 --main_process_port $FREE_PORT
  'train_ac.py recipes/acabs-paper.yaml': '\g<0> --output_dir $(mktemp -dp .)'
  '^python scripts/benchmark_training.py[^#\n]*': '\g<0> --steps 1 --batch-size 2 '
  '^python scripts/benchmark.py': '\g<0> --rows 2 --repeats 1 --paper-vocabulary 100'
  '^python scripts/benchmark_streaming.py.*': '\g<0> --lines 2'
  '^python scripts/retrain.py( --minutes \d+)?': '\g<0> --minutes 15 --rehearse --workers 1'
  '^python scripts/compare_semsum.py': '\g<0> --rehearse --workers 1 --seeds [1]'

recipes/own-*.yaml:
  '\Z': "num_train_epochs: 1\n"
recipes/finetune.yaml:
  '\Z': "num_train_epochs: 1\n"
recipes/benchmark-transformer.yaml:
  '\Z': "max_steps: 1\ngeneration: {num_beams: 2, max_new_tokens: 3}\n"
recipes/dm-parser.yaml:
  '\Z': "max_steps: 2\n"
recipes/acabs-demo.yaml:
  '\Z': |
    actor_critic_epochs: 1
    per_device_train_batch_size: 48
    max_sample_tokens: 4
    generation: {num_beams: 2, max_new_tokens: 4}
recipes/acabs-gigaword.yaml:
  '\Z': |
    max_steps: 2
    critic_warmup_steps: 1
    max_sample_tokens: 4
recipes/semsum-gigaword-rewards.yaml:
  '\Z': "model_name_or_path: semsum-gigaword\nmax_steps: 2\nmax_sample_tokens: 4\n"
recipes/acabs-paper.yaml:
  '\Z': |
    model_config: {embedding_size: 8, hidden_size: 8}
    generation: {max_new_tokens: 4}
    likelihood_epochs: 1
    actor_critic_epochs: 1
    max_sample_tokens: 4
recipes/acabs-comparison.yaml:
  '\Z': |
    model_name_or_path: acabs-gigaword
    seconds: 0.01
    seeds: [1]
    skip_rows: 1
    max_sample_tokens: 4
    logging_steps: 1

# Each reading of a time budget's clock takes a minute, so a budget is a few steps on any machine.
semsum/trainers/budget.py:
  '^from time import monotonic': 'from itertools import count; monotonic = count(step=60).__next__'

scripts/benchmark.py:
  '= 11, 2000': '= 2, 50'
  '"activation_function": "relu"': '\g<0>, "encoder_layers": 1, "decoder_layers": 1'
  'for _ in range\(2\)': 'for _ in range(1)'
scripts/benchmark_interfaces.py:
  'in \(examples\[:10\], examples\)': 'in [examples]'
scripts/make_results.py:
  '^SAMPLE_ROWS = \d+': 'SAMPLE_ROWS = 2'
  'in TEST_SETS:': 'in TEST_SETS[:1]:'
scripts/benchmark_rouge.py:
  '^SIZES = .*': 'SIZES = (10, 20)'
  'runs=\d': 'runs=1'
  'sys.exit(?=\(f"Missed)': 'print'  # four rows say nothing about speed
