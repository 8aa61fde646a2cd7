# The names that the manual of any release shows. Removing one needs an upgrade step in CHANGELOG.md.
python:
  metaphor_metrics: [MetricError, anchor_score, anchor_scores, cos_theta, evaluate_module_path,
    is_degenerate, load_embedder, load_word_vectors, plane_distance, reference_similarity]
  metaphor_tasks: [MetaphorError, parse_candidates, parse_yes_no]
  metaphor_tasks.configs: [__path__]
  metaphor_tasks.harness: [ProbeTask]
  metaphor_tasks.parsers.candidates: [parse_candidates]
  metaphor_tasks.parsers.choice: [parse_choice]
  metaphor_tasks.parsers.entailment: [parse_entailment]
  metaphor_tasks.parsers.sentence: [parse_sentence]
  metaphor_tasks.parsers.substitute: [parse_substitute]
  metaphor_tasks.parsers.yes_no: [parse_yes_no]
  metaphor_tasks.probes.yes_no: [YesNo.ask_each, YesNo.examples, YesNo.load_items, YesNo.questions,
    YesNo.to_docs]
  metaphor_tasks.data.items: [Items, load_items]
  metaphor_tasks.data.corpora.crossed: [KIND]
  metaphor_tasks.data.corpora.gordon: [KIND]
  metaphor_tasks.data.corpora.impli: [KIND]
  metaphor_tasks.data.corpora.mabl: [KIND]
  metaphor_tasks.data.corpora.matched_sentences: [KIND]
  metaphor_tasks.data.corpora.vua_targets: [KIND]
  metaphor_tasks.data.files.tables: [read_table]
  metaphor_models: [Detector.domains, Detector.from_pretrained, Detector.predict,
    Detector.push_to_hub, Detector.save_pretrained, Detector.score_words,
    MelbertModel.from_pretrained, MelbertModel.save_pretrained, load_tags]
  metaphor_models.text.rendering: [clean_words]
  metaphor_models.text.splitting: [split_words]
commands:
  agree: [--output, --overwrite, -o]
  answers: [--allow-blanks, --data, --embedder, --items, --name, --output, --prompt, --word-vectors,
    -o]
  data build: [--data]
  data export: [--data, --push]
  data fetch: [--only]
  data reviews: [--data]
  demo: [--content-only, --device, --domain-model, --domains, --fp32, --host, --min-novelty,
    --model, --no-domains, --no-quantized, --phrases, --port, --quantized, --size, --sources,
    --targets, --threshold]
  domains: [--domain-model, --format, --sources, --targets]
  evaluate: [--data, --device, --domains, --fp32, --json, --limit, --model, --on, --push,
    --quantized, --save, --size]
  kwic: [--codebook, --content-only, --context, --lemma, --limit, --literal, --metadata,
    --metadata-key, --min-novelty, --min-score, --output, --overwrite, --pos, --sort, --source,
    --target, --topic, --where, --width, --word, -o]
  questions: [--data, --items, --output, --prompt, --seed, --size, -o]
  report: [--by, --embedder, --embeddings, --include-path, --include_path, --name, --no-embeddings,
    --output, --ratings, --size, --step, --word-vectors, -o]
  rescore: [--embedder, --include-path, --include_path, --output, --word-vectors, -o]
  sample: [--by, --codebook, --content-only, --lemma, --metadata, --metadata-key, --min-novelty,
    --min-score, --output, --overwrite, --pos, --seed, --size, --source, --target, --topic, --where,
    --word, -o]
  site: [--cache, --data, --no-cache, --output, --repository, -o]
  stats: [--by, --codebook, --coded, --compare, --content-only, --lemma, --metadata, --metadata-key,
    --min-novelty, --min-score, --output, --overwrite, --period, --pos, --source, --target, --top,
    --topic, --where, --word, -o, --cluster-by, --min-count, --source-group, --target-group]
  submit: [--name, --output, --publish-instruction, --tasks, --trained-on, --update, -o]
  tag: [--column, --content-only, --device, --domain-model, --domains, --format, --fp32,
    --id-column, --keep-columns, --min-novelty, --model, --no-domains, --no-quantized, --output,
    --overwrite, --phrases, --quantized, --size, --sources, --targets, --threshold, --whole-page,
    -o]
  train: [--data, --fp32, --from, --heads, --no-heads, --on, --output, -o]
  verify: [--cache, --data, --no-cache]
groups: [metaphor, metaphor_all, metaphor_crossed, metaphor_crossed_lite, metaphor_crossed_ll,
  metaphor_imagination, metaphor_imagination_lite, metaphor_lite, metaphor_ll, metaphor_mabl,
  metaphor_mabl_ll, metaphor_shuffle, metaphor_shuffle_lite, metaphor_shuffle_ll, metaphor_word,
  metaphor_word_lite, metaphor_word_ll]
tasks:
  - metrics: [acc, unparsed]
    names: [metaphor_choice, metaphor_choice_ll, metaphor_figqa, metaphor_figqa_lite,
      metaphor_figqa_ll, metaphor_mabl_hi, metaphor_mabl_hi_ll, metaphor_mabl_id,
      metaphor_mabl_id_ll, metaphor_mabl_jv, metaphor_mabl_jv_ll, metaphor_mabl_kn,
      metaphor_mabl_kn_ll, metaphor_mabl_su, metaphor_mabl_su_ll, metaphor_mabl_sw,
      metaphor_mabl_sw_ll, metaphor_mabl_yo, metaphor_mabl_yo_ll, metaphor_munch_judge,
      metaphor_munch_judge_lite, metaphor_munch_judge_ll, metaphor_munch_paraphrase,
      metaphor_munch_paraphrase_lite, metaphor_source]
  - metrics: [acc, balanced_acc, bias, d_prime, false_alarm, hard_balanced_acc, quartet_acc,
      twin_balanced_acc, twin_false_alarm, unparsed]
    names: [metaphor_crossed_beginning, metaphor_crossed_beginning_lite, metaphor_crossed_end,
      metaphor_crossed_end_lite, metaphor_crossed_middle, metaphor_crossed_middle_lite,
      metaphor_crossed_original, metaphor_crossed_original_lite, metaphor_crossed_pos,
      metaphor_crossed_pos_lite, metaphor_crossed_random, metaphor_crossed_random_lite,
      metaphor_impli, metaphor_shuffle_beginning, metaphor_shuffle_beginning_lite,
      metaphor_shuffle_end, metaphor_shuffle_end_lite, metaphor_shuffle_middle,
      metaphor_shuffle_middle_lite, metaphor_shuffle_original, metaphor_shuffle_original_lite,
      metaphor_shuffle_pos, metaphor_shuffle_pos_lite, metaphor_shuffle_random,
      metaphor_shuffle_random_lite, metaphor_word_beginning, metaphor_word_beginning_lite,
      metaphor_word_end, metaphor_word_end_lite, metaphor_word_middle, metaphor_word_middle_lite,
      metaphor_word_original, metaphor_word_original_lite, metaphor_word_pos,
      metaphor_word_pos_lite, metaphor_word_random, metaphor_word_random_lite]
  - metrics: [acc, balanced_acc, bias, d_prime, false_alarm, hard_balanced_acc, pair_acc,
      quartet_acc, twin_balanced_acc, twin_false_alarm, twin_pair_acc, unparsed]
    names: [metaphor_crossed_beginning_ll, metaphor_crossed_end_ll, metaphor_crossed_middle_ll,
      metaphor_crossed_original_ll, metaphor_crossed_pos_ll, metaphor_crossed_random_ll,
      metaphor_impli_ll, metaphor_shuffle_beginning_ll, metaphor_shuffle_end_ll,
      metaphor_shuffle_middle_ll, metaphor_shuffle_original_ll, metaphor_shuffle_pos_ll,
      metaphor_shuffle_random_ll, metaphor_word_beginning_ll, metaphor_word_end_ll,
      metaphor_word_middle_ll, metaphor_word_original_ll, metaphor_word_pos_ll,
      metaphor_word_random_ll]
  - metrics: [anchor_chance, anchor_score, hit_rate, overlap, unparsed]
    names: [metaphor_imagination_lm, metaphor_imagination_lm_lite, metaphor_imagination_ml,
      metaphor_imagination_ml_lite]
  - metrics: [cos_theta, degenerate, plane_distance, polarity_acc, reference_similarity, unparsed]
    names: [metaphor_spatial, metaphor_spatial_lite]
  - metrics: [exact_match, f1, precision, recall, unparsed, words_gold, words_marked, words_right]
    names: [metaphor_tagging, metaphor_tagging_lite]
  - metrics: [acc, anomaly_balanced_acc, anomaly_effect, anomaly_false_alarm, balanced_acc,
      false_alarm, unparsed]
    names: [metaphor_novel]
  - metrics: [acc, anomaly_balanced_acc, anomaly_effect, anomaly_false_alarm, anomaly_pair_acc,
      balanced_acc, false_alarm, pair_acc, unparsed]
    names: [metaphor_novel_ll]
