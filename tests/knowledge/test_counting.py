from collections import Counter
from itertools import pairwise

from hypothesis import example, given
from hypothesis import strategies as st

from asyncingest.knowledge import counting
from asyncingest.knowledge.describe import describe, fill
from asyncingest.knowledge.records import Knowledge

IGNORED = [b"a", b"ab", b"."]
PIECES = ("a", "b", ".", " ", " ", "é", "abababab", "abababaa")

words = st.lists(st.sampled_from(PIECES), max_size=3).map("".join)
texts = st.lists(words, max_size=30).map(" ".join).map(str.encode)


@example([b"cd .. b.."])
@given(st.lists(texts, max_size=4))
def test_arrays_count_as_a_counter_does(batch):
    counts = counting.count(batch, counting.hashes_of(IGNORED))
    found = [counts.data[a:b] for a, b in zip(counts.words.starts, counts.words.ends, strict=True)]
    top = counting.commonest(counts, 2)
    for text, share, (first, last) in zip(
        batch, counts.ignored_shares, pairwise(counts.bounds), strict=True
    ):
        every = (text + b" ").replace(b". ", b" ").split()
        expected = Counter(word for word in every if word not in IGNORED)
        assert dict(zip(found[first:last], counts.times[first:last], strict=True)) == expected
        assert round(share * len(every)) == len(every) - expected.total()
        commonest = [found[at] for at in top if first <= at < last]
        assert commonest == [word for word, _ in expected.most_common(2)]


def test_an_episode_is_described_alike_alone_and_beside_others():
    batch = [
        "[user] The Kafka consumer loses the offset of each partition during a slow rebalance.",
        "",
        "[user] 数据库连接池在高峰期总是超时，重启之后又会复现，监控显示活跃连接持续增长。",
        "the",
        "[user] Die Übertragung bricht ab, sobald der Kafka Broker eine größere Partition lädt.",
        "[assistant] Offset, offset and rebalance: partition leaders moved between brokers twice.",
    ]
    records = [Knowledge() for _ in batch]
    assert list(zip(records, fill(records, batch), strict=True)) == list(map(describe, batch))
