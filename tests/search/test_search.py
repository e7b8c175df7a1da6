import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from asyncingest.api import ingest
from asyncingest.errors import UsageError
from asyncingest.search import ranking
from asyncingest.search.episodes import list_episodes, search
from asyncingest.search.filters import Filters
from tests.support import ANSWER, ASK, write_session

pytestmark = pytest.mark.anyio


def marked(hit):
    return [hit.snippet[start:end] for start, end in hit.highlights]


@pytest.mark.parametrize(
    ("query", "summary", "highlight"),
    [
        ("why was the export stalling once the broker restarted?", "nightly", "stalls"),
        ("hanging migrations zebra", "invoice", "hangs"),
        ("超时", "网关", "超时"),
        ("池", "网关", "池"),
        ("为什么连接池会耗尽", "网关", "耗尽"),
        ("QueuePool报错", "网关", "QueuePool"),
        ("ERR_PNPM_OUTDATED_LOCKFILE", "Docker", "ERR_PNPM_OUTDATED_LOCKFILE"),
        ("basic_consume()", "nightly", "basic_consume"),
        ("useCart", "cart", "useCartItems"),
        ("react@18.2.0", "cart", "react@18.2.0"),
        ("StreamLostError", "nightly", "StreamLostError"),
        (
            "TypeError: Cannot read properties of undefined (reading 'map')\n"
            "    at CartList (/Users/dev/export/src/CartList.tsx:99:1)",
            "cart",
            "TypeError",
        ),
    ],
)
async def test_the_right_episode_comes_first_with_its_words_marked(
    example, query, summary, highlight
):
    best = (await search(example, query))[0]
    assert summary in best.summary
    assert any(highlight in text for text in marked(best))


@pytest.mark.parametrize("query", ["", " ", '"', "*", "zebra", "时超", "not-a-real-password"])
async def test_what_is_not_there_is_not_found(example, query):
    assert await search(example, query) == []


@pytest.mark.parametrize(
    "query", ['"heartbeat', "zebra AND heartbeat", "heartbeat NOT heartbeat", "gist:heartbeat -*"]
)
async def test_a_query_is_never_syntax(example, query):
    assert "nightly" in (await search(example, query))[0].summary


@hypothesis_settings(max_examples=40)
@given(st.text(st.sampled_from("\"'*^:(){}-+_./\\\0\x02\x1f\n é́超ａ²\udc80ab") | st.characters()))
async def test_any_text_can_surround_a_word(example, noise):
    assert await search(example, f"{noise[:20]} heartbeat {noise[20:40]}")


async def test_a_huge_paste_is_searched_by_its_ends(example):
    frames = "".join(f"  at frame{number} (file{number}.py)\n" for number in range(50_000))
    assert "nightly" in (await search(example, frames + "StreamLostError"))[0].summary


async def test_copies_are_folded_into_the_original(example):
    [hit] = await search(example, "heartbeat")
    assert (hit.created_at[:10], hit.duplicates) == ("2026-07-14", 1)
    [copy] = await search(example, "heartbeat", Filters(since="2026-07-15"))
    assert copy.created_at[:10] == "2026-07-15"


@pytest.mark.parametrize(
    ("filters", "days"),
    [
        (Filters(tools=("codex", "claude-code"), evidence=("fix", "cause")), ["08-21", "08-03"]),
        (Filters(project="/home/dev/work/billing/"), ["08-03"]),
        (Filters(since="2026-08-03", until="2026-08-03"), ["08-03"]),
        (Filters(since="2026-09", until="2026"), ["09-02"]),
        (Filters(until="2026-06"), []),
        (Filters(tools=("aider",)), []),
    ],
)
async def test_filters_narrow_a_listing_and_a_search_alike(example, filters, days):
    assert [entry.created_at[5:10] for entry in await list_episodes(example, filters)] == days
    hits = await search(example, "tests", filters)
    assert sorted((hit.created_at[5:10] for hit in hits), reverse=True) == days


@pytest.mark.parametrize(
    "filters",
    [
        Filters(since="01/02/2026"),
        Filters(until="20260102"),
        Filters(evidence=("proof",)),
        Filters(tools=("codex", "claude")),
    ],
)
async def test_a_wrong_filter_is_refused(example, filters):
    with pytest.raises(UsageError):
        await search(example, "tests", filters)


async def test_a_listing_is_newest_first_and_folded(example):
    entries = await list_episodes(example)
    times = [entry.created_at for entry in entries]
    assert times == sorted(times, reverse=True)
    assert [entry.duplicates for entry in entries if "nightly" in entry.summary] == [1]
    assert await list_episodes(example, limit=2) == entries[:2]


async def test_a_solved_problem_beats_chatter_that_repeats_the_word(settings):
    home = settings.home[0]
    write_session(home, "chat", "Tell me about the webhook. " * 3, "A webhook is a webhook. " * 3)
    write_session(
        home,
        "solved",
        "The webhook fails with a timeout error every night.",
        "The root cause is a missing index. I fixed it by adding one. All 12 tests passed.",
    )
    await ingest(settings)
    assert [bool(hit.evidence) for hit in await search(settings, "webhook")] == [True, False]


async def test_a_pasted_message_beats_its_words_in_another_order(settings):
    for name, line in {
        "exact": "open /srv/app/a.db: database is locked by another process",
        "mixed": "another process is open, by which database? locked database, locked process",
    }.items():
        write_session(settings.home[0], name, f"{line}\n{ASK}", ANSWER)
    await ingest(settings)
    hits = await search(settings, "open /opt/b.db: database is locked by another process")
    assert "database is locked" in hits[0].snippet


async def test_common_words_still_find_the_one_episode_that_has_them_all(settings, monkeypatch):
    monkeypatch.setattr(ranking, "_VOTES", 8)
    monkeypatch.setattr(ranking, "_POOL", 2)
    for number in range(30):
        word = ("walnut", "pepper")[number % 2]
        write_session(settings.home[0], f"s{number}", f"{word} {number}. {ASK}", ANSWER)
    write_session(settings.home[0], "both", "walnut and pepper " + "salad " * 30, cwd="/srv/deli")
    await ingest(settings)
    assert "salad" in (await search(settings, "walnut pepper", limit=1))[0].snippet
    assert len(await search(settings, "walnut", Filters(project="/srv/deli"))) == 1
    assert len(await search(settings, "walnut", limit=100)) == 16
