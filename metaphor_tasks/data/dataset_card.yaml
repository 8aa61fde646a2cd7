# The dataset card's text for each config of items. `about` says how the items differ from the
# published files.

munch_words:
  about: For the imagination and paraphrase tasks. MUNCH's sentences come from the VU Amsterdam Metaphor
    Corpus (VUA), and its markup became `word` and `start`. The substitutes, twins and controls are
    those of version 1 of the shuffle and word tasks.
  columns: &word_columns
    sentence: The sentence
    word: Its metaphorical word
    start: The word's offset in characters, from 0
    genre: academic, conversation, fiction or news
    novelty: From -1, conventional, to 1, novel
    vua_id: The sentence's id in VUA
    paraphrases: Literal words for the metaphor
    pos_substitute: The word's relative in another part of speech
    twin: A paraphrase that makes the whole sentence literal
    twin_pos_substitute: The twin's relative in another part of speech
    control: A literal word of the same sentence
    control_start: Its offset
    control_pos_substitute: Its relative in another part of speech
    sentence_control: A matched sentence with no metaphor
    sentence_control_id: Its id in VUA
    sentence_control_word: Its word that a perturbation moves or replaces
    sentence_control_start: That word's offset
    sentence_control_pos_substitute: The substitute of `sentence_control_word`
    sentence_pair_in_vua_test: Whether the item and that control are in VUA-20's test part
    word_control: A sentence that uses `word` literally
    word_control_id: Its id in VUA
    word_control_word: The word as it is spelt there
    word_control_start: Its offset there
    word_pair_in_vua_test: Whether the item and that control are in VUA-20's test part

munch_detection:
  about: For the shuffle and word tasks. The controls are further sentences of VUA, so **treat this
    config as for non-commercial use**. They were chosen by rule from VUA's labels, less a model-labelled
    list of unfit ones. The substitutes come from Open English WordNet, with model-labelled corrections.
    The choice of `twin` is model-labelled.
  columns: *word_columns

munch_judgements:
  about: As published, a single apt option always comes first. The task shuffles the two.
  columns:
    sentence: The sentence
    word: Its metaphorical word
    start: The word's offset in characters, from 0
    genre: academic, conversation, fiction or news
    novelty: From -1, conventional, to 1, novel
    option_a: A candidate paraphrase of the word
    option_b: Another
    answer: 'Which are apt: A, B, both or neither'

figqa_train_pairs:
  about: 'For the spatial and four-way tasks: the first 1,300 well-formed pairs of `train_xl`.'
  columns: &pair_columns
    metaphor_1: A metaphor
    meaning_1: What it means
    metaphor_2: A metaphor with the opposite meaning
    meaning_2: What that means
    paraphrases_1: Two model-written paraphrases of `meaning_1`
    paraphrases_2: Two of `meaning_2`
    anchor: A sentence on what both meanings are about

figqa_dev_pairs:
  about: Fig-QA's development rows, joined into pairs.
  columns: *pair_columns

crossed_quartets:
  about: Model-written and model-labelled, so they may favour their writer's family of models. A row
    makes four sentences, two of them metaphors.
  columns:
    frame: The sentence, with a place for an argument and for a predicate
    argument_1: That of which `predicate_1` is literal, and `predicate_2` a metaphor
    argument_2: The reverse
    predicate_1: A verb, an adjective or a noun
    predicate_2: Another
    substitute_1: A relative of `predicate_1` in another part of speech
    substitute_2: One of `predicate_2`
    familiarity_1: Whether `predicate_1` is a conventional or a fresh metaphor
    familiarity_2: Whether `predicate_2` is
    kind: verb_subject, verb_object, adjective or noun
    crossing: person, where just one argument is a person or part of one; otherwise other
    canary: A string by which to filter these rows out of training data

impli_entailments:
  about: The premises that have a hypothesis of each kind, with the first of each. All three are spaced
    as prose and end in a stop.
  columns:
    premise: A metaphorical sentence
    entailed: A sentence that follows from it
    not_entailed: One that does not

matched_sentences:
  about: 'Stimuli of two psycholinguistic studies, each sentence ending in a full stop. A row is under
    the terms of its `source`: **Cardillo''s are for non-commercial use**.'
  columns:
    source: cardillo or jankowiak
    metaphor: A novel metaphor
    literal: A literal sentence that ends on the same noun
    anomalous: A meaningless one that does

vua_targets:
  about: VUA-20's test sentences, each with the content words that the shared task scores. **Treat
    this config as for non-commercial use.**
  columns:
    sentence: The sentence
    words: Its scored words, in order
    labels: For each of them, 1 if it is a metaphor
    genre: academic, conversation, fiction or news
    in_vua_test: Always true

gordon_sources:
  about: The test split, less the sentences in which the metaphorical word could not be found.
  columns:
    sentence: The sentence
    word: Its metaphorical word or words
    start: Their offset in characters, from 0
    sources: The source concepts, any of which is right
    concepts: All those to choose among, the commonest in training first
    in_gordon_test: Always true
    genre: 'Empty: only a user''s own items may have it'
    novelty: Likewise

mabl_rows:
  about: Every published row, with its accents composed. The tasks leave out the rows whose two meanings
    are equal, and shuffle the meanings of the others.
  columns:
    language: hi (Hindi), id (Indonesian), jv (Javanese), kn (Kannada), su (Sundanese), sw (Swahili),
      yo (Yoruba)
    pair_id: Shared by the rows that offer the same two meanings
    metaphor: A figurative sentence
    meaning_1: A meaning that it may have
    meaning_2: Another
    answer: The number of the right one
