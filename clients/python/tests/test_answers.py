import asyncio

import pytest

import goalsum
from reference.bart import tiny

TURNS = [("Ana", "we cut waste by half"), ("Ben", "the wells are built")]
QUERIES = [f"what of {topic}" for topic in ("waste", "wells", "energy", "water", "schools")]


@pytest.fixture(scope="module")
def bart(tmp_path_factory, flags):
    checkpoint = tiny.write_checkpoint(tmp_path_factory.mktemp("bart"))
    return ["--answer-model", checkpoint, "--query-encoder", flags[1]]


def test_turns_and_transcripts_get_the_same_answers(serve, bart):
    address = serve(*bart).address

    async def ask():
        async with goalsum.AsyncClient(address) as client:
            return [one async for one in client.answer(TURNS, QUERIES[0], history="off")]

    with goalsum.Client(address) as client:
        transcript = "".join(f"{speaker}: {text}\n" for speaker, text in TURNS)
        [answer] = client.answer(transcript, QUERIES[:1], history="off")
    assert (answer.query, answer.related_query, answer.turns) == (QUERIES[0], None, (0, 1))
    assert answer.answer and asyncio.run(ask()) == [answer]


def test_a_killed_replica_repeats_no_answer(serve, bart, caplog):
    doomed, spare = serve(*bart), serve(*bart)
    # Long answers, one after another, so that some are unwritten at the kill.
    options = {"history": "generated", "min_length": 40, "max_length": 40}
    with goalsum.Client([doomed.address, spare.address], retries=0) as both:
        answers = [doomed.close() or one for one in both.answer(TURNS, QUERIES, **options)]
        assert doomed.address in caplog.text
        assert answers == [*both.answer(TURNS, QUERIES, **options)]
    assert sorted(one.query for one in answers) == sorted(QUERIES)
