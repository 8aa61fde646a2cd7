PYTHON_VERSION := $(shell cat .python-version)
PYTHON ?= python$(PYTHON_VERSION)
ENTRIES ?= leaderboard/submissions
BIN := .venv/bin
INSTALLED := .venv/.installed
PIP_INSTALL ?= $(BIN)/python -m pip install

# In seconds. The Hub's client overflows on a very large value inherited from the environment.
export HF_HUB_ETAG_TIMEOUT := 300

DEMO := METAPHOR_DATA=starter $(BIN)/lm_eval --model hf --device cpu --batch_size 16

.PHONY: install demo test test-slow lint verify

install: $(INSTALLED)

$(INSTALLED): .python-version pyproject.toml constraints.txt metaphor_tasks_hook.pth metaphor_tasks_hook.start
	@$(PYTHON) --version || { echo "Install Python $(PYTHON_VERSION), or set PYTHON to its path."; exit 1; }
	test "$$($(BIN)/python --version 2>&1)" = "$$($(PYTHON) --version)" || $(PYTHON) -m venv --clear .venv
	$(PIP_INSTALL) --quiet --constraint constraints.txt --editable '.[hf,documents,spacy,dev]'
	touch $@

# Flan-T5 cannot write a list and says no to nearly every sentence, so a small chat model takes
# those probes, in the wording that asks for a numbered list.
demo: $(INSTALLED)
	METAPHOR_PROMPT=3 $(DEMO) --model_args pretrained=HuggingFaceTB/SmolLM2-135M-Instruct,dtype=float32 \
		--tasks metaphor_shuffle_original,metaphor_shuffle_pos,metaphor_imagination_ml \
		--apply_chat_template --gen_kwargs max_gen_toks=40 --limit 8
	$(DEMO) --model_args pretrained=google/flan-t5-base \
		--tasks metaphor_spatial,metaphor_figqa,metaphor_munch_judge --limit 24

test: $(INSTALLED)
	$(BIN)/pytest -m "not slow"

test-slow: $(INSTALLED)
	$(BIN)/pytest -m slow

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

verify: $(INSTALLED)
	$(BIN)/metaphor verify $(ENTRIES)
