import asyncio

import pytest

import goalsum


async def collect(results):
    return [result async for result in results]


async def trickle(pieces, then=None):
    for piece in pieces:
        await asyncio.sleep(0)
        yield piece
    if then:
        await then()


def test_every_call_gives_what_the_blocking_one_does(server, client, sentences):
    text = " ".join(sentences[:20])

    async def main():
        async with goalsum.AsyncClient(server.address) as asynchronous:
            return await asyncio.gather(
                asynchronous.model(),
                collect(asynchronous.score(sentences)),
                collect(asynchronous.score(trickle(sentences))),
                collect(asynchronous.score_text(trickle([text[:50], text[50:]]))),
                asynchronous.summarize_text(text),
                asynchronous.summarize_file(text.encode()),
            )

    assert asyncio.run(main()) == [
        client.model(),
        *[[*client.score(sentences)]] * 2,
        [*client.score_text(text)],
        client.summarize_text(text),
        client.summarize_file(text.encode()),
    ]


def test_a_killed_replica(serve, server, client, sentences):
    doomed = serve()

    async def main():
        is_killed, scored = asyncio.Event(), []

        async def source():
            for index, sentence in enumerate(sentences):
                if index == 80:
                    await is_killed.wait()
                yield sentence

        async with goalsum.AsyncClient([doomed.address, server.address], retries=0) as both:
            async for sentence in both.score(source()):
                scored.append(sentence)
                if sentence.index == 40:
                    doomed.close()
                    is_killed.set()
        return scored

    assert asyncio.run(main()) == [*client.score(sentences)]


def test_cancelling_frees_the_source_and_the_servers_place(serve, sentences):
    async def main():
        is_waiting, is_freed = asyncio.Event(), asyncio.Event()

        async def wait_for_ever():
            try:
                is_waiting.set()
                await asyncio.Future()
            finally:
                is_freed.set()

        async with goalsum.AsyncClient(serve("--max-streams", 1).address) as client:
            task = asyncio.create_task(collect(client.score(trickle(sentences, wait_for_ever))))
            await is_waiting.wait()
            task.cancel()
            await asyncio.wait_for(is_freed.wait(), 60)
            return await collect(client.score(["End poverty."]))

    assert len(asyncio.run(main())) == 1


def test_a_sources_failure_is_raised(server, sentences):
    async def fail():
        raise OSError("the feed has gone")

    async def main():
        async with goalsum.AsyncClient(server.address) as client:
            await collect(client.score(trickle(sentences, fail)))

    with pytest.raises(OSError, match="the feed has gone"):
        asyncio.run(main())
