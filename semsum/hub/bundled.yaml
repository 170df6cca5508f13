# What the cards of the bundled checkpoints say. After a change here or to a checkpoint, run
# scripts/make_model_cards.py. Values are Markdown, except `research_only`, which is copied into the
# checkpoint's config.json, and from there into everything that is trained from it.

semsum-gigaword:
  about: >-
    The default of the semsum package. It has MiniLM's 6 encoder layers, 2 graph layers, 2 decoder layers, and a
    keyword head that ranks its beams.
  base_model: &minilm sentence-transformers/all-MiniLM-L6-v2
  research_only: >-
    English Gigaword (licensed by the LDC), Reuters company news (Reuters' copyright),
    Reuters-21578 (for research only) and Google's sentence compressions (no licence stated)
  data:
    - &gigaword >-
      40,919 pairs of Annotated English Gigaword (Napoles et al. 2012), as Rush, Chopra and Weston (2015)
      prepared it: about 1% of its training set.
    - &companies Reuters company news of 2011 to 2018, collected by Wei Deng.
    - &reuters Reuters-21578, Distribution 1.0, by Reuters, Carnegie Group and David D. Lewis.
    - >-
      Sentence compressions, which Filippova and Altun (2013) derived from headlines by algorithm: 2,000, and 5,843
      for the keyword head.
  recipes: [semsum-gigaword-likelihood.yaml, semsum-gigaword-rewards.yaml, semsum-gigaword.yaml]
  training: >-
    57 minutes of likelihood (185,000 pairs, on the graphs of an earlier parser with the same labels), 34
    minutes with a mixed reward (33,000 pairs), and 3 minutes for the keyword head (55,000 pairs). The settings were
    chosen on validation splits of Gigaword, of the compressions, and of AG and BBC news.
  hardware: &one-core One core of an AMD EPYC (Zen 5), in bfloat16
  limits: &news-limits
    - It is for English news, and saw a small share of the data that its paper used.
    - Its vocabulary is uncased. Plain `decode` gives lower case, and the pipeline restores the spelling.
  document: &storm A storm closed roads and schools across northern Spain on Tuesday.
  test_sets: &benchmarks {gigaword/test: gigaword, duc2004/test: duc2004}  # and their protocols
  results_note: &benchmarks-note >-
    Gigaword's scores are F1, and DUC-2004's are recall on the first 75 bytes. The pipeline's guards are off.

semsum-gigaword-base:
  about: >-
    For quality before speed: flan-t5-base (248 million weights), with low-rank updates, 2 graph layers, a copy head,
    and a keyword head that chooses among 16 beams.
  base_model: google/flan-t5-base
  research_only: >-
    English Gigaword (licensed by the LDC), Reuters company news (Reuters' copyright) and
    Google's sentence compressions (no licence stated)
  data:
    - *gigaword
    - 2,500 pairs of Reuters company news of 2011 to 2018, collected by Wei Deng.
    - 1,500 sentence compressions, which Filippova and Altun (2013) derived from headlines by algorithm.
    - flan-t5 saw Gigaword's training set in its instruction tuning.
  recipes: [semsum-gigaword-base-likelihood.yaml, semsum-gigaword-base.yaml]
  training: >-
    22 minutes of likelihood (14,000 pairs of Gigaword and Reuters), then 18 minutes for the keyword head (45,000
    pairs). The decoding settings were chosen on Gigaword's validation split.
  hardware: *one-core
  limits:
    - It is for English news.
    - Its first use downloads the backbone, about 1 GB.
  document: *storm
  test_sets: *benchmarks
  results_note: *benchmarks-note

acabs-gigaword:
  about: >-
    It copies from the source, starts from MiniLM's embeddings, and was trained by likelihood and then
    with a mixed reward.
  base_model: *minilm
  research_only: >-
    English Gigaword (licensed by the LDC), Reuters company news (Reuters' copyright) and
    Reuters-21578 (for research only)
  data: [*gigaword, *companies, *reuters]
  recipes: [acabs-gigaword-likelihood.yaml, acabs-gigaword.yaml]
  training: >-
    About 17 minutes of likelihood (220,000 pairs), then 9 minutes: 600 steps of the critic's warm-up, and
    300 with the reward.
  hardware: *one-core
  limits: *news-limits
  document: *storm
  test_sets: *benchmarks
  results_note: *benchmarks-note

dm-parser:
  about: It gives the bundled SemSUM models their graphs.
  base_model: *minilm
  research_only: Wall Street Journal text (licensed by the LDC), and other texts under their own terms
  data:
    - >-
      72,959 DM graphs converted from the English Resource Grammar's treebanks, which the LinGO Redwoods and
      DeepBank teams annotated. The annotations are under the MIT licence.
  recipes: [dm-parser.yaml]
  training: >-
    5,900 steps of 192 sentences in 64 minutes: 10.7 passes, in each of which the 33,027 Wall Street Journal
    sentences count twice. The settings were chosen on `dm/validation`.
  hardware: *one-core
  limits:
    - It is for English, and sees neither case nor the values of digits.
  document: Otters eat clams.
  test_sets: [dm/validation, dm/test]
  results_note: >-
    `dm/validation` is section 20 of the Wall Street Journal, and `dm/test` mixes the training set's sources. The
    words are given, and tops count as edges. These graphs are not the official SDP 2015 release, so the figures
    are not comparable with published ones.
