"""`ProbeTask`, which presents a probe to the harness as a task."""

import logging
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import groupby
from pathlib import Path
from typing import Any, override

from lm_eval.api.instance import Instance
from lm_eval.api.task import ConfigurableTask

from metaphor_metrics.significance import Column
from metaphor_tasks.data.items import CUSTOM_SOURCE, UNRANKED_SOURCES, create_dataset
from metaphor_tasks.data.seeding import shuffle_seeded
from metaphor_tasks.errors import MetaphorError
from metaphor_tasks.harness import api, backends, logs, session
from metaphor_tasks.harness.evaluation import FILTERED_REPLY, Evaluation, exit_on_user_error, logger
from metaphor_tasks.harness.truncation import TruncationDetector, get_higher_token_limit
from metaphor_tasks.options import SCORERS, TaskOptions
from metaphor_tasks.parsers.reply import find_open_reasoning
from metaphor_tasks.probes import base
from metaphor_tasks.probes.base import Doc, Probe, Question, Reply, Scores
from metaphor_tasks.prompt_templates import CUSTOM_PROMPT, resolve_prompt_templates
from metaphor_tasks.signature import Signature

_QUESTION = "metaphor_question"  # The harness builds one prompt per document, from this field.
Replies = dict[str, list[Reply]]  # One repeat's reply to each question, by document id.


class ProbeTask(ConfigurableTask):  # type: ignore[misc]
    """An lm-eval task with the extra YAML keys `probe`, `probe_args`, `prompts` and `items`."""

    truncation: TruncationDetector  # Shared by the probe tasks of one evaluation.

    @exit_on_user_error()
    def __init__(self, config: dict[str, Any]) -> None:
        config = {key: value for key, value in config.items() if key != "class"}
        options = TaskOptions.read(config["metadata"])
        prompt = resolve_prompt_templates(options, config.pop("prompts"), config["task"])
        self.probe: Probe = config.pop("probe")(*prompt, **config.pop("probe_args", {}))
        all_docs = self.probe.load_docs(options.data, options.items)
        self.docs: base.Docs = self.probe.select_subset(all_docs, config.pop("items", None))
        self.probe.questions(self.docs.rows[0])  # Rejects a template with an unknown field.
        if self.docs.source in UNRANKED_SOURCES:
            config["task_alias"] = f"{config['task']} ({self.docs.source} items)"
        # Naming a scorer stops the harness from looking the metrics up on the Hub.
        # With equal splits, the harness passes each question to the few-shot sampler.
        splits = {"test_split": "test", "fewshot_split": "test"}
        super().__init__(config={**config, **splits, "process_results": "process_results"})
        self.set_fewshot_seed(None)
        self._generates = bool(self.OUTPUT_TYPE == "generate_until")
        self._default_limit = (self.config.generation_kwargs or {}).get(backends.TOKEN_LIMIT)
        self._scores: dict[str, list[Scores]] = {}  # Each repeat's scores, by document id.
        self._reply_files: list[Path] = []
        self.ranked_metric = self.probe.get_ranked_metric(self._generates)

    @property
    def _predicts_only(self) -> bool:
        return bool(self.config.metric_list == [{"metric": "bypass"}])

    @override
    def download(self, *args: Any, **kwargs: Any) -> None:
        self.dataset = {"test": create_dataset(self.docs.rows)}

    @override
    def fewshot_docs(self) -> None:
        return None

    @override
    def doc_to_text(self, doc: Doc, doc_to_text: Any = None) -> str:
        return self._get_question(doc).prompt

    @override
    def doc_to_target(self, doc: Doc, doc_to_target: Any = None) -> str:
        return self._get_question(doc).answer

    def _get_question(self, doc: Doc) -> Question:
        return doc.get(_QUESTION) or self.probe.questions(doc)[0]

    # Requests

    @override
    def set_fewshot_seed(self, seed: int | None = None) -> None:
        self.sampler = _ExampleSampler(self.probe, seed)

    @override
    def fewshot_context(self, doc: Doc, **settings: Any) -> list[Any]:
        """Return one prompt per question of `doc`, built with the harness's `settings`."""
        build, questions = super().fewshot_context, self.probe.questions(doc)
        return [build(doc=doc | {_QUESTION: question}, **settings) for question in questions]

    @override
    def construct_requests(
        self, doc: Doc, ctx: list[Any], *, metadata: Any, apply_chat_template: bool, **_: Any
    ) -> list[Instance]:
        delimiter = "" if apply_chat_template else self.config.target_delimiter
        requests: list[Instance] = []
        for prompt, question in zip(ctx, self.probe.questions(doc), strict=True):
            continuations = [delimiter + choice for choice in question.choices]
            for argument in [self.config.generation_kwargs] if self._generates else continuations:
                arguments = prompt, deepcopy(argument)
                requests.append(Instance(self.OUTPUT_TYPE, doc, arguments, len(requests), metadata))
                requests[-1].can_stop = partial(self.probe.can_stop_generation, doc)  # `hf-cached`
        return requests

    @override
    @exit_on_user_error()
    def build_all_requests(self, **run_args: Any) -> None:
        """Build the requests with the harness's `run_args`, and record the run's settings.

        Raises:
            MetaphorError: The back end cannot run this task, a prompt exceeds its context window,
                `--samples`, `--gen_kwargs` or `--num_fewshot` is invalid, `--output_path` is not
                writable, a scorer fails to load, or the cache is from another model or seed.
        """
        self._evaluated_docs = self._select_docs(run_args.get("limit"), run_args.get("samples"))
        self._run = run = Evaluation()
        backends.validate_backend(run, self.task_name, self._generates)
        first_task = next(iter(run.tasks.values()), self)
        self.truncation = TruncationDetector(run) if first_task is self else first_task.truncation
        if run.tasks and first_task is self:
            session.start_session(run, self.truncation, self.config.metadata)
        if self._generates:
            self.config.generation_kwargs = backends.normalize_generation_kwargs(
                self.config.generation_kwargs, self._default_limit, run.lm
            )
        self.probe.device = run.device
        decoding = self._record_metadata(run_args)
        self._rank, self._rank_count = run_args.get("rank", 0), run_args.get("world_size", 1)
        # The request cache ignores the options and --samples, and would give stale prompts.
        # The harness fails on a rank with no request, so surplus ranks repeat a document.
        overrides = {"cache_requests": False, "rank": self._rank % len(self._evaluated_docs)}
        if run_args.get("chat_template") and (render := backends.create_chat_renderer(run.lm)):
            run_args["chat_template"] = render
        super().build_all_requests(**run_args | overrides)
        backends.validate_prompts(run.lm, self.task_name, self.instances)
        if run.cache:
            session.remove_unusable_entries(run, self.instances, bool(decoding.get("do_sample")))

    def _select_docs(self, limit: int | None, samples: list[int] | None) -> list[Doc]:
        rows = self.docs.rows
        if not samples:
            return rows[: limit or None]
        if not all(isinstance(index, int) and 0 <= index < len(rows) for index in samples):
            raise MetaphorError(f"--samples for {self.task_name} must lie in 0 to {len(rows) - 1}.")
        # In place: the harness walks the documents in order, but labels them from this list.
        samples[:] = sorted(set(samples))
        return [rows[index] for index in samples]

    def _record_metadata(self, run_args: Mapping[str, Any]) -> dict[str, Any]:
        """Record the signature and the settings of `run_args`; return the decoding settings."""
        name, probe, metadata, lm = self.task_name, self.probe, self.config.metadata, self._run.lm
        signature = Signature.from_docs(name, self.VERSION, probe, self.docs, self._evaluated_docs)
        if self._predicts_only:
            metadata["scorers"] = {option: getattr(probe.options, option) for option in SCORERS}
        else:
            signature = signature.with_scorers(probe.load_scorers())
        decoding: dict[str, Any] = {}
        if self._generates:
            decoding = backends.get_decoding_settings(lm, self.config.generation_kwargs)
            if probe.answers_in_one_sentence and getattr(lm, "stop_at_answer", False):
                decoding["stop_at_answer"] = True
        shot_count = self.config.num_fewshot or 0
        settings = backends.get_prompt_settings(lm, run_args, shot_count, self.sampler.seed)
        settings["decoding"] = decoding if self._generates else None
        metadata.update(log_format=logs.LOG_FORMAT, signature=str(signature), settings=settings)
        if probe.options.prompt == CUSTOM_PROMPT:
            metadata["own_wording"] = dict(probe.templates)
        logger.info("Signature: %s %s", signature, settings)
        if count := self.docs.left_out:
            level = logging.WARNING if self.docs.source == CUSTOM_SOURCE else logging.INFO
            logger.log(level, "%s leaves out %d item(s) that do not fit it.", name, count)
        return decoding

    # Replies

    def save_replies(self, responses: Sequence[Sequence[Any]]) -> None:
        """Write `responses` to backup files, in case scoring fails.

        `responses` has one list per request, with that request's response in each repeat.
        """
        docs = {request.doc["id"]: request.doc for request in self.instances}
        for replies in self._group_replies(responses):
            rows = zip(docs.values(), replies.values(), strict=True)
            self._reply_files += session.save_replies(self.task_name, rows)

    def delete_reply_files(self) -> None:
        """Delete the files that `save_replies` wrote."""
        while self._reply_files:
            self._reply_files.pop().unlink(missing_ok=True)

    def _group_replies(self, responses: Sequence[Sequence[Any]]) -> list[Replies]:
        """Return, for each repeat, this process's replies by document id.

        `responses` has one list per request, with that request's response in each repeat.
        """
        repeats, remaining = [Replies() for _ in range(self.config.repeats)], iter(responses)
        for doc, requests in groupby(self.instances, lambda request: request.doc):
            rows = [next(remaining) for _ in requests]
            for replies, values in zip(repeats, zip(*rows, strict=False), strict=False):
                if self._generates:
                    replies[doc["id"]] = ["" if text == FILTERED_REPLY else text for text in values]
                else:
                    counts = [len(question.choices) for question in self.probe.questions(doc)]
                    replies[doc["id"]] = logs.group_likelihoods(values, counts)
        return repeats

    @override
    def apply_filters(self) -> None:
        """Mark the truncated replies, then score all replies. The harness calls this once."""
        responses = []
        for request in self.instances:
            del request.resps[self.config.repeats :]  # Padding between ranks adds responses.
            responses.append(self._mark_truncated(request) if self._generates else request.resps)
            request.filtered_resps = {"none": responses[-1][0]}
        self._repeats = self._group_replies(responses)
        scores: list[Scores] = [{"bypass": 0.0}] if self._predicts_only else self._score_repeats()
        if self._generates:
            self._report_replies([text for texts in responses for text in texts])
        if rate := base.get_excessive_unparsed_rate(scores):
            uses_template = self.config.metadata["settings"]["chat_template"]
            advice = self.probe.get_unparsed_advice(self._generates, uses_template)
            logger.warning(f"{self.task_name}: {rate:.0%} of the replies are unparsed. {advice}")
        if names := self._run.cache_entries.get(api.MODEL_NAMES_KEY):
            self.config.metadata["api_models"] = names
            level = logging.WARNING if len(names) > 1 else logging.INFO
            logger.log(level, "%s was answered by %s.", self.task_name, " and ".join(names))
        if self._rank_count > 1:  # The harness fails if a rank has no list for some metric.
            raw_metrics = self._run.accumulators[self.task_name]["raw_metrics"]
            raw_metrics.update({(metric, "none"): [] for row in scores for metric in row})
        if self._rank > 0:  # Only rank 0 goes on to make the results.
            self.delete_reply_files()

    def _mark_truncated(self, request: Instance) -> list[str]:
        is_complete = partial(self.probe.has_complete_answer, request.doc)
        mark = partial(self.truncation.mark_truncated, request.args[0], is_complete=is_complete)
        return ["" if text == FILTERED_REPLY else mark(text) for text in request.resps]

    def _report_replies(self, texts: list[str]) -> None:
        """Warn about blocked prompts, and about replies in `texts` that are empty or truncated."""
        name, requests = self.task_name, self.instances
        if ids := [request.doc["id"] for request in requests if FILTERED_REPLY in request.resps]:
            self.config.metadata["filtered_items"] = ids
            message = "%s: a content filter blocked %d prompt(s), which are unparsed. Items: %s"
            logger.warning(message, name, len(ids), ", ".join(ids[:20]))
        truncated_count = sum(not text.strip() or bool(find_open_reasoning(text)) for text in texts)
        truncated_count -= sum(request.resps.count(FILTERED_REPLY) for request in requests)
        if truncated_count:
            message = (
                "%s: %d of %d replies are empty or cut off before their answer, and are unparsed. "
                """Pass --gen_kwargs '{"max_gen_toks": %d, "until": []}'."""
            )
            limit = get_higher_token_limit(self.config.generation_kwargs)
            logger.warning(message, name, truncated_count, len(texts), limit)

    # Scores

    def _score_repeats(self) -> list[Scores]:
        """Score each repeat as a separate run, and return all the scores in one list."""
        self._scores, docs, name = defaultdict(list), self._evaluated_docs, self.task_name
        for repeat in self._repeats:
            replies = _gather_replies(repeat, self._rank_count)
            try:
                rows = self.probe.score(docs, [replies[doc["id"]] for doc in docs])
            except Exception as error:  # Raising would discard the replies of every task.
                paths, self._reply_files = ", ".join(map(str, self._reply_files)), []
                logger.error("%s could not be scored: %r. Replies: %s", name, error, paths)
                rows = [{logs.SCORING_FAILED: 1.0} for _ in docs]
            for doc, row in zip(docs, rows, strict=True):
                self._scores[doc["id"]].append(row)
        return [row for rows in self._scores.values() for row in rows]

    @override
    def process_results(self, doc: Doc, results: list[Any]) -> dict[str, Any]:
        repeats = [replies[doc["id"]] for replies in self._repeats]
        scores = self._scores.get(doc["id"], [])
        try:
            answers = self.probe.answers(doc, repeats[0])
        except Exception as error:  # The replies must still reach the log.
            logger.error("%s could not be parsed: %r", doc["id"], error)
            answers = []
        # The harness logs `doc`, so the parsed answers and repeats are added to this copy.
        doc |= logs.build_doc_fields(answers, repeats, scores)
        return {"bypass": None} if self._predicts_only else logs.compute_means(scores)

    def get_metric_column(self, metric: str) -> Column:
        """Return `(cluster id, score)` by document id, for documents with a score for `metric`."""
        docs = self._evaluated_docs
        rows = (logs.compute_means(self._scores.get(doc["id"], [])) for doc in docs)
        triples = zip(docs, base.assign_clusters(docs, metric), rows, strict=True)
        return {doc["id"]: (cluster, row[metric]) for doc, cluster, row in triples if metric in row}

    @override
    def dump_config(self) -> dict[str, Any]:
        """Return the config with only the metrics that all documents have, for `--wandb_args`."""
        config, rows = super().dump_config(), list(map(logs.compute_means, self._scores.values()))
        shared = [m for m in config["metric_list"] if all(m["metric"] in row for row in rows)]
        return {**config, "metric_list": shared}


@dataclass(frozen=True)
class _ExampleSampler:
    """Samples few-shot examples with a fixed seed, so that duplicate prompts stay equal."""

    probe: Probe
    seed: int | None

    @cached_property
    def _questions_by_item(self) -> dict[str, list[Question]]:
        docs = shuffle_seeded(self.probe.examples(), "shots", self.seed)
        return {doc.get("pair_id") or doc["id"]: self.probe.questions(doc) for doc in docs}

    def sample(self, n: int, eval_doc: Doc) -> list[Doc]:
        """Return `n` few-shot examples with the template of `eval_doc`, from other items.

        Raise MetaphorError if the probe has fewer than `n` such examples.
        """
        form, excluded_id = eval_doc[_QUESTION].form, eval_doc.get("pair_id") or eval_doc["id"]
        candidates = [
            (item_id, question)
            for item_id, questions in self._questions_by_item.items()
            for question in questions
            if question.form == form and item_id != excluded_id
        ]
        answer_count = len({question.answer for _, question in candidates})
        examples, counts = dict[str, Doc](), Counter[str]()
        for item_id, question in candidates:
            # No answer is repeated until every other has been used as often.
            is_balanced = counts[question.answer] <= len(examples) // answer_count
            if is_balanced and item_id not in examples and len(examples) < n:
                examples[item_id] = {_QUESTION: question}
                counts[question.answer] += 1
        if len(examples) < n:
            raise MetaphorError(
                f"--num_fewshot is {n}, but {type(self.probe).__name__}.examples() gives "
                f"{len(examples)}. It must return documents that are not test items."
            )
        return shuffle_seeded(list(examples.values()), "order of shots", self.seed)


def _gather_replies(replies: Replies, rank_count: int) -> Replies:
    """Return `replies` merged across `rank_count` ranks, since some metrics compare documents."""
    if rank_count == 1:
        return replies
    import torch.distributed

    parts: list[Replies] = [{}] * rank_count
    torch.distributed.all_gather_object(parts, replies)
    # A spare rank repeats a document of a lower rank, whose reply is the one logged.
    return {doc_id: reply for part in reversed(parts) for doc_id, reply in part.items()}
