import random
from collections import Counter

from asyncingest.knowledge.compare import MAX_CLUSTER, compare
from asyncingest.knowledge.describe import describe


def related(*texts):
    return compare([describe(text)[1] for text in texts])


def words(seed, count=80):
    rng = random.Random(seed)
    return ["".join(rng.choices("bcdfghklmnprstvaeiou", k=7)) for _ in range(count)]


def episode(*parts):
    return "[user] " + " ".join(word for part in parts for word in part)


def test_nothing_to_compare():
    assert related().cluster == []


def test_exact_duplicates_point_at_the_earliest_whatever_their_case_and_spacing():
    result = related("[user] other", "[user] Same text", "[user]  SAME\ntext ", "[user] ｓame text")
    assert result.duplicate_of == [-1, -1, 1, 1]
    assert result.near_duplicate_of == [-1] * 4
    assert result.cluster == [0, 1, 1, 1]


def test_lightly_edited_episodes_are_near_duplicates_and_half_alike_ones_are_not():
    seeds = range(100)
    originals = [episode(words(seed)) for seed in seeds]
    edited = [episode(words(seed)[3:], words(seed + 100, 3)) for seed in seeds]
    halves = [episode(words(seed)[40:], words(seed + 200, 40)) for seed in seeds]
    near = related(*originals, *edited, *halves).near_duplicate_of
    assert sum(near[100 + seed] == seed for seed in seeds) >= 97
    assert set(near[:100] + near[200:]) == {-1}


def test_chinese_near_duplicates():
    text = (
        "[user] 数据库连接池在高峰期总是超时，重启之后又会复现，"
        "监控显示活跃连接持续增长，请排查原因。\n"
        "[assistant] 异常分支里没有归还连接，改用上下文管理器，等待时间设为五秒，压测结果稳定。"
    )
    other = "[user] 前端页面在手机上白屏，控制台提示语法错误，打包目标需要降级，浏览器太旧。"
    assert related(text, other, text + "谢谢。").near_duplicate_of == [-1, -1, 0]


def test_episodes_on_one_subject_cluster_in_different_words():
    result = related(
        "[user] The Kafka consumer rebalance loses the offset of each partition.",
        "[user] How do I centre a flexbox column in Safari with Tailwind?",
        "[user] Why is a partition offset reset by a Kafka rebalance at noon?",
    )
    assert result.cluster == [0, 1, 0]
    assert result.near_duplicate_of == [-1, -1, -1]


def test_clusters_of_alike_episodes_are_full_but_no_larger_and_stable_as_more_arrive():
    texts = [episode(words(0), words(n + 1, n % 2)) for n in range(400)]
    cluster = related(*texts).cluster
    sizes = Counter(cluster)
    assert max(sizes.values()) == MAX_CLUSTER
    assert len(sizes) <= 55
    assert all(cluster.index(first) == first for first in sizes)
    assert related(*texts[:150]).cluster == cluster[:150]


def test_repeated_code_and_errors_are_counted_from_forty_characters():
    code = "```py\nfor order in orders:\n    queue.publish(order.identifier)\n```"
    error = "ValueError: the order has no identifier and cannot be sent"
    short = "```\nls\n```\nKeyError: 'id'"
    result = related(
        f"[user] one\n{code}\n{error}\n{short}",
        f"[user] two\n{code.replace('    ', '  ')}\n{short}",
        f"[user] three\n{code}\n{error}",
    )
    assert (result.duplicate_code_blocks, result.duplicate_error_logs) == (2, 1)
