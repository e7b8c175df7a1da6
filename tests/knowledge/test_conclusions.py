import pytest

from asyncingest.knowledge.describe import describe


def fields(*turns):
    """Describe turns that alternate, the user's first. An empty one is left out."""
    roles = ("user", "assistant")
    text = "\n".join(f"[{roles[n % 2]}] {turn}" for n, turn in enumerate(turns) if turn)
    return describe(text)[0]


@pytest.mark.parametrize(
    ("request_", "cause", "solution"),
    [
        (
            "The modal closes right after it opens.",
            "The opening click reaches the document listener, which takes it for an outside one.",
            "Calling `stopPropagation()` in the handler keeps it open.",
        ),
        (
            "fatal: refusing to merge unrelated histories",
            "The two repositories were started separately.",
            "Use `git pull --allow-unrelated-histories`.",
        ),
        (
            "Why does the merge give more rows than either input?",
            "Both frames repeat values in `sku`, so each pair becomes a row.",
            "Deduplicate the right side first:\n```python\nright.drop_duplicates('sku')\n```",
        ),
        (
            "cron doesn't run my script",
            "cron has a short PATH by default. It does not find `node` there.",
            "The script now names it in full.",
        ),
        (
            "定时任务每天执行两次",
            "服务有两个副本，每个副本都启动了调度器。",
            "我加了分布式锁，拿到锁的副本才执行。",
        ),
        ("真机上图片显示不出来", "图片域名没有登记到合法域名列表。", "把域名加进列表就可以了。"),
    ],
)
def test_a_cause_and_its_remedy_need_no_stock_phrase(request_, cause, solution):
    gap = " " if cause.isascii() else ""
    found = fields(request_, cause + gap + solution)
    assert (found.root_cause, found.final_solution) == (cause, solution)


def test_the_cause_may_come_some_turns_before_the_fix():
    cause = "`TokenStore` reads the token once and never refreshes it."
    found = fields(
        *("I get a 401 after an hour", f"I see it. {cause} Let me change that."),
        *("", "Now the tests.", "", "Fixed. `get_token()` refreshes a minute early."),
        *("", "Also fixed the lint warnings."),
    )
    assert found.root_cause == cause
    assert found.final_solution == "Fixed. `get_token()` refreshes a minute early."


@pytest.mark.parametrize(
    "turns",
    [
        ("It looks good. Now add paging.", "It returns all rows without a limit. I added `limit`."),
        ("Deploy the docs site", "The site isn't configured yet. I added a workflow for it."),
        ("Add a --verbose flag.", "Added the flag and fixed a typo in the README."),
        ("What is the difference between locks?", "The problem is that a semaphore has no owner."),
        ("The app crashes on launch.", "The log is not attached. Run `adb logcat` and paste it."),
        ("The app crashes on launch.", "It may be the new permission model. Set the target to 33."),
        ("Is it tidy?", "Yes, the changelog is in order.", "+ a line\n" * 40 + "Fixed the cache."),
        ("The app is slow.", "The database is not the bottleneck. Add tracing to the handlers."),
        ("The hook crashes.", "I couldn't reproduce it. It is not empty. I changed the timeout."),
        ("这个函数不错，再补几个测试", "现在没有覆盖空列表的情况。我加了三个用例。"),
        ("GIL 对多线程有影响吗", "CPU 密集的任务不能并行。用多进程代替即可。"),
    ],
)
def test_tasks_theory_probes_and_guesses_give_no_cause_or_solution(turns):
    found = fields(*turns)
    assert (found.root_cause, found.final_solution) == ("", "")


def test_a_cause_that_the_user_refutes_is_dropped():
    turns = (
        "Uploads return 413.",
        "The problem is nginx's body limit. Set it to 50m.",
        "Still 413.",
    )
    assert fields(*turns).root_cause == ""
    found = fields(*turns, "The limit is in the ingress, not in nginx. Add the size annotation.")
    assert found.root_cause == "The limit is in the ingress, not in nginx."
    assert found.final_solution == "Add the size annotation."


def test_passing_locally_is_no_check_and_a_passing_check_leaves_nothing_unresolved():
    assert fields("The tests pass locally but fail in CI.").evidence == ["problem"]
    found = fields("Write the importer.", "Two tests failed.", "", "All 31 tests pass.")
    assert found.conclusion_status == "unverified_inference"


def test_chinese_titles_name_what_follows_them():
    found = fields(
        "回调验签一直失败",
        "## 🔍 根本原因\n\n网关把请求体重新序列化了。\n\n"
        "**解决方案：**\n- 签名按原始请求体来算\n- 补充测试",
    )
    assert found.root_cause == "网关把请求体重新序列化了。"
    assert found.final_solution == "签名按原始请求体来算"


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ('The build fails with "heap out of memory" today.', "heap out of memory"),
        ('It still fails with "lock is held" today.', "lock is held"),
        ("see\nssh: connect to port 22: Connection refused", None),
        ("see\nError response from daemon: port is already allocated", None),
        ("see\npsycopg2.errors.UniqueViolation: duplicate key value", None),
        ("I get another error: TypeError: x is null", "TypeError: x is null"),
        ("It says Cannot find module './Cart' on CI.", "Cannot find module './Cart'"),
        ("安装时报 ERESOLVE unable to resolve tree，怎么办", "ERESOLVE unable to resolve tree"),
    ],
)
def test_pasted_errors_are_whole(text, error):
    assert fields(text).error_messages == [error or text.removeprefix("see\n")]
