"""Tiny encoders with random weights, and a toy task that they can learn. No network is used."""

import csv
from contextlib import contextmanager
from itertools import product

import pytest
import torch
import yaml
from transformers import AutoConfig, AutoModel, BertTokenizer, RobertaTokenizer

from metaphor_models import Detector, MelbertConfig, MelbertModel
from metaphor_models.corpora import distillation_text
from metaphor_models.corpora.tagger_examples import TaggerData, TaggerExample
from metaphor_models.domains.inventory import load_inventory
from metaphor_models.domains.phrase import LabelledPhrase, Phrase
from metaphor_models.modeling.melbert import load_base_tokenizer
from metaphor_models.training.recipe import read_recipe
from metaphor_models.training.run import train

NAMES = ["Ann", "Bob", "Cy", "Di", "Ed", "Flo"]
VERBS = ["devoured", "read", "bought", "lost"]
OBJECTS = ["book", "poem", "letter", "novel"]
SOURCES = {"devoured": "Food", "read": "Sight", "bought": "Trade", "lost": "Game"}
TARGETS = {"book": "Prose", "novel": "Prose", "poem": "Verse", "letter": "None"}
SIZES = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
ARCHITECTURE_OPTIONS = {
    "modernbert": {"local_attention": 8, "initializer_range": 0.2},
    "deberta-v2": {
        "relative_attention": True,
        "pos_att_type": ["p2c", "c2p"],
        "position_buckets": 16,
        "position_biased_input": False,
        "share_att_key": True,
        "conv_kernel_size": 3,
        "initializer_range": 0.2,
    },
}


@pytest.fixture(scope="session")
def encoders(tmp_path_factory):
    """The directories of tiny encoders, by model type."""
    text = [" " + " ".join([*NAMES, *VERBS, *OBJECTS, "the", "a b c d , . ' ? X VERB"])] * 2
    directories = {}
    for kind in ("roberta", "bert", "distilbert", *ARCHITECTURE_OPTIONS):
        special = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
        untrained = (
            RobertaTokenizer(vocab={token: n for n, token in enumerate(special)}, merges=[])
            if kind == "roberta"
            else BertTokenizer()
        )
        tokenizer = untrained.train_new_from_iterator(text, 400, show_progress=False)
        config = AutoConfig.for_model(
            kind,
            vocab_size=len(tokenizer),
            pad_token_id=tokenizer.pad_token_id,
            max_position_embeddings=130,
            **{"hidden_dim" if kind == "distilbert" else "intermediate_size": 64},
            **SIZES,
            **ARCHITECTURE_OPTIONS.get(kind, {}),
        )
        torch.manual_seed(0)
        directories[kind] = tmp_path_factory.mktemp(kind)
        AutoModel.from_config(config).save_pretrained(directories[kind])
        tokenizer.save_pretrained(directories[kind])
    return directories


@pytest.fixture(scope="session")
def make_model(encoders):
    """A factory of a model and its tokenizer. Every trainable weight is random."""

    def create_model(kind="roberta", **options):
        torch.manual_seed(0)
        config = MelbertConfig(base_model=str(encoders[kind]), head_size=8, **options)
        model = MelbertModel.from_encoder(config)
        for weight in model.parameters():
            if weight.requires_grad:
                weight.data += 0.2 * torch.randn_like(weight)
        return model, load_base_tokenizer(config)

    return create_model


@pytest.fixture(scope="session")
def labelled_csv(tmp_path_factory):
    """Only `devoured` is a metaphor."""
    path = tmp_path_factory.mktemp("labels") / "toy.csv"
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["text_id", "sentence", "word", "label"])
        for name, verb, noun in product(NAMES, VERBS, OBJECTS):
            for word in (name, verb, "the", noun):
                writer.writerow([name, f"{name} {verb} the {noun}.", word, int(word == "devoured")])
    return path


@pytest.fixture(scope="session")
def write_recipe(encoders, labelled_csv, tmp_path_factory):
    """A function that writes a recipe for the toy task, and returns its path."""

    def write_file(model=None, **training):
        recipe = {
            "version": 1,
            "model": {"base_model": str(encoders["roberta"]), "head_size": 16, **(model or {})},
            "data": {"train": str(labelled_csv), "dev_fraction": 0.15},
            "training": {"epochs": 3, "learning_rate": 0.01, "batch_tokens": 64, **training},
        }
        path = tmp_path_factory.mktemp("recipe") / "toy.yaml"
        path.write_text(yaml.safe_dump(recipe))
        return path

    return write_file


@pytest.fixture(scope="session")
def trained(write_recipe, tmp_path_factory):
    """The directory of a detector trained on the toy task."""
    directory = tmp_path_factory.mktemp("trained")
    train(read_recipe(write_recipe({"lora_rank": 4, "frozen_layers": 1})), directory)
    return directory


@pytest.fixture(scope="session")
def detector(trained):
    return Detector.from_pretrained(trained, domains=False, device="cpu", fp32=True)


@pytest.fixture(scope="session")
def domains_csv(tmp_path_factory):
    """The verb decides the source, and its object the target."""
    path = tmp_path_factory.mktemp("labels") / "domains.csv"
    rows = [
        f"{name},{name} {verb} the {noun}.,{verb},{SOURCES[verb]},{TARGETS[noun]}\n"
        for name, verb, noun in product(NAMES, VERBS, OBJECTS)
    ]
    path.write_text("".join(["text_id,sentence,word,source,target\n", *rows]))
    return path


@pytest.fixture(scope="session")
def write_domains_recipe(encoders, tmp_path_factory):
    """A function that writes a recipe for a file's domains, and returns its path."""

    def write_file(labels):
        recipe = {
            "version": 1,
            "kind": "domains",
            "model": {"base_model": str(encoders["roberta"])},
            "data": {"train": str(labels)},
        }
        path = tmp_path_factory.mktemp("recipe") / "domains.yaml"
        path.write_text(yaml.safe_dump(recipe))
        return path

    return write_file


@pytest.fixture(scope="session")
def trained_domains(write_domains_recipe, domains_csv, tmp_path_factory):
    """The directory of a domain model trained on `domains_csv`."""
    directory = tmp_path_factory.mktemp("domains")
    train(read_recipe(write_domains_recipe(domains_csv)), directory)
    return directory


@pytest.fixture
def pretend_cpu(monkeypatch):
    """A function that mocks whether the CPU supports bf16."""

    def set_bf16_support(bf16):
        features = {**torch.cpu.get_capabilities(), "avx512_bf16": bf16, "amx_bf16": False}
        monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: features)

    return set_bf16_support


@pytest.fixture(params=[False, True], ids=["fp32", "bf16"])
def either_cpu(request, pretend_cpu):
    pretend_cpu(bf16=request.param)


@pytest.fixture
def precisions(pretend_cpu):
    """The dtypes that linear layers output during the test, on a CPU with bf16."""
    pretend_cpu(bf16=True)
    dtypes = set()

    def record_dtype(module, _, output):
        if isinstance(module, torch.nn.Linear):
            dtypes.add(output.dtype)

    with torch.nn.modules.module.register_module_forward_hook(record_dtype):
        yield dtypes


@pytest.fixture
def full_disk(monkeypatch):
    """A context manager that limits every written file to `size` bytes."""
    resource = pytest.importorskip("resource")
    # A module first imported in the block would leave truncated bytecode for later runs.
    monkeypatch.setattr("sys.dont_write_bytecode", True)

    @contextmanager
    def limit_file_size(size):
        original_limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, original_limits[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, original_limits)

    return limit_file_size


@pytest.fixture(scope="session")
def tagger_data():
    """Labels for every head. Only `devoured` is a metaphor, and its object is its topic."""
    examples, held_out = [], []
    for words in product(NAMES[:3], VERBS, ["the"], OBJECTS[:2], ["."]):
        is_metaphor = words[1] == "devoured"
        classes = {"pos": {0: ["PROPN"], 1: ["VERB"], 2: ["DET"], 3: ["NOUN"]}}
        if is_metaphor:
            classes |= {"topic": {1: [2]}, "source": {1: ["Food"]}, "target": {1: ["Story"]}}
            held_out.append(
                LabelledPhrase(Phrase(words, 1, 2), {"source": "Food", "target": "Story"})
            )
        metaphor = {index: int(is_metaphor and index == 1) for index in range(5)}
        values = {"metaphor": metaphor, "novelty": {1: 0.5 * is_metaphor}}
        examples.append(TaggerExample(words, values, classes))
    class_names = {role: [*labels, "none"] for role, labels in load_inventory().items()}
    class_names["pos"] = ["DET", "NOUN", "PROPN", "VERB"]
    return TaggerData(examples * 8, examples, held_out * 4, class_names)


@pytest.fixture(scope="session")
def trained_tagger(encoders, tagger_data, tmp_path_factory):
    """The directory of a tagger distilled from one teacher. Its parent holds the cache."""
    directory = tmp_path_factory.mktemp("tagger")
    training = {
        "epochs": 5,
        "learning_rate": 0.004,
        "head_learning_rate": 0.01,
        "batch_tokens": 100,
    }
    sections = {"model": {"base_model": str(encoders["bert"]), "dropout": 0}, "training": training}
    teachers = {"teacher": None, "model": {"detectors": [str(directory / "teacher")]}}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("METAPHOR_CACHE", str(directory / "cache"))
        patch.setattr("metaphor_models.training.run.load_tagger_data", lambda _: tagger_data)
        patch.setattr("metaphor_models.modeling.quantization._MIN_QUANTIZED_SIZE", 1000)
        patch.setattr(distillation_text, "read_paragraphs", lambda _: [("Di lost a novel.", 0)])
        patch.setattr(distillation_text, "load_substitutes", dict)
        patch.setattr(distillation_text, "load_test_sentences", lambda _: [])
        for name, section in teachers.items():
            fields = {"version": 1, "kind": "tagger", **sections, "teachers": section}
            (directory / "recipe.yaml").write_text(yaml.safe_dump(fields))
            train(read_recipe(directory / "recipe.yaml"), directory / name, fp32=True)
    return directory / "model"
