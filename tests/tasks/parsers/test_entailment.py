import pytest

from metaphor_tasks.parsers.entailment import parse_entailment

REPLIES = {
    True: [
        "Yes",
        "Yes, the hypothesis is literal and says the same.",
        "Entailment",
        "The premise entails the hypothesis.",
        "The verb is not literal, so the second sentence follows.",
        "<think>No, wait.</think>**Yes**, it follows from the premise.",
    ],
    False: [
        "No, the premise is a metaphor.",
        "No, the premise implies that the plan was dropped.",
        "No. The premise entails a delay, and nothing more.",
        "The premise does not entail the hypothesis.",
        "The verb is used metaphorically, so it doesn't necessarily follow.",
        "It cannot be inferred.",
        "not_entailment",
        "Non-entailment.",
        "Contradiction",
        "The hypothesis contradicts the premise.",
    ],
    None: [
        "",
        "It is a metaphor.",
        "The sentence is literal.",
        "Yes, it does not follow.",
        "Does the premise entail the hypothesis?",
        "If it were literal, it would follow.",
        "The analysis is as follows:",
        "It is not possible to tell",
    ],
}


@pytest.mark.parametrize(
    ("reply", "answer"),
    [(reply, answer) for answer, reply_text in REPLIES.items() for reply in reply_text],
)
def test_replies(reply, answer):
    assert parse_entailment(reply) is answer
