import re
from itertools import count, islice

from hypothesis import given
from hypothesis import strategies as st

from asyncingest.conversation import Message
from asyncingest.knowledge.episodes import MAX_EPISODE, bound, cut, messages_of
from asyncingest.knowledge.records import Episode
from asyncingest.privacy.placeholders import PLACEHOLDERS
from tests.support import ANSWER, ASK, TIME

PIECES = ["a", " ", "\n", "\n\n", ". ", "。", "数", "🙂", "[user] ", "\n[assistant] ", "\n [user]"]
runs = st.tuples(
    st.lists(st.sampled_from([*PIECES, *PLACEHOLDERS]), max_size=4).map("".join),
    st.sampled_from([1, 1, 30, 400, 1500]),
).map(lambda run: run[0] * run[1])
texts = st.lists(runs, max_size=3).map("".join)
conversations = st.lists(
    st.builds(Message, st.sampled_from(["user", "assistant"]), texts, continued=st.just(False))
    | st.builds(Message, st.just("assistant"), texts, continued=st.booleans()),
    max_size=6,
)


def said(messages):
    return [(message.role, message.text, message.continued) for message in messages]


def turns(*texts):
    roles = ("user", "assistant")
    return [Message(roles[n % 2], text, n + 1, TIME) for n, text in enumerate(texts)]


@given(conversations)
def test_episodes_are_bounded_and_give_back_the_messages(messages):
    episodes = list(cut(messages))
    assert all(len(episode.text) <= MAX_EPISODE for episode in episodes)
    assert said(messages_of(episodes)) == said(messages)


@given(conversations, conversations)
def test_appending_changes_only_the_end_of_the_last_episode(before, added):
    old, new = list(cut(before)), list(cut(before + added))
    if old:
        assert new[: len(old) - 1] == old[:-1]
        assert new[len(old) - 1].text.startswith(old[-1].text)


@given(st.integers(0, 30), st.sampled_from(PLACEHOLDERS))
def test_no_cut_goes_through_a_placeholder(offset, placeholder):
    episodes = list(cut([Message("user", "x" * offset + placeholder * 1200)]))
    assert sum(episode.text.count(placeholder) for episode in episodes) == 1200


@given(st.lists(st.integers(1, 50), max_size=30), st.integers(1, 400))
def test_bound_keeps_both_ends_and_accounts_for_the_middle(sizes, limit):
    episodes = [Episode(number, "x" * size, (0, 0)) for number, size in enumerate(sizes)]
    kept, omitted, characters = bound(iter(episodes), limit)
    size = sum(len(episode.text) for episode in kept)
    assert (len(kept) + omitted, size + characters) == (len(sizes), sum(sizes))
    assert size <= limit or len(kept) <= 2
    assert not omitted or sum(sizes) > limit
    assert (kept[:1], kept[-1:]) == (episodes[:1], episodes[-1:])
    assert re.fullmatch("k*o*k*", "".join("k" if one in kept else "o" for one in episodes))
    assert bound(episodes, 0) == (episodes, 0, 0)


def test_each_request_starts_an_episode_with_its_lines_and_times():
    first, second = cut(turns(ASK, ANSWER * 6, ASK, ANSWER))
    assert (first.number, first.lines, second.number, second.lines) == (0, (1, 2), 1, (3, 4))
    assert second.text == f"[user] {ASK}\n[assistant] {ANSWER}"
    assert (second.created_at, second.updated_at) == (TIME, TIME)


def test_small_turns_and_follow_ups_stay_together():
    still = "It still fails in the same way after I restarted everything."
    assert len(list(cut(turns("hi", "Hello.", ASK, ANSWER * 6, "yes", "Ok.", still, "Ah.")))) == 1


def test_a_long_message_continues_after_a_paragraph():
    paragraph = "word " * 100 + "\n\n"
    episodes = list(cut(turns(ASK, paragraph * 20)))
    assert [episode.continued for episode in episodes] == [False, True]
    assert episodes[0].text.startswith(f"[user] {ASK}\n[assistant] word")
    assert episodes[0].text.endswith("\n\n")


def test_a_piece_whose_start_was_left_out_is_marked():
    first, _, third = cut([Message("user", "word " * 4000)])
    assert [message.continued for message in messages_of([first, third])] == [False, True]


def test_text_without_a_role_prefix_is_the_assistants():
    messages = messages_of([Episode(0, "a memory\n[user] and more", (0, 0))])
    assert said(messages) == [("assistant", "a memory", False), ("user", "and more", False)]


def test_cutting_streams():
    endless = (Message("user", "x" * 3000, line) for line in count(1))
    assert [episode.lines for episode in islice(cut(endless), 2)] == [(1, 2), (3, 4)]
