"""Tell what a sentence does from its form: it orders, explains, remedies, or is an aside.

This is too slow for every sentence, so it reads only a request and the replies to a problem.
"""

import re
from collections.abc import Callable
from functools import cache

from asyncingest.knowledge.separators import spaces_for_all_but


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_EDITS = _words("""
    add allow await batch bind bump cache call cap cast change clear clone close commit compare
    configure convert copy create debounce declare decode dedupe deduplicate defer define delete
    disable downgrade drop enable encode escape exclude export filter flush free give grant guard
    import include increase initialise initialize install invalidate join kill limit load lock lower
    make map mark memoize mount move normalise normalize parse pass pin point prefix put quote raise
    rebuild reduce regenerate register reinstall release remove rename renew reorder replace reset
    restart retry revert rotate run send serve set sort specify split stop store strip swap switch
    trim turn unset update upgrade use wrap
""")
_TASKS = _words("""
    add change check clean commit continue convert copy count create delete describe do document
    draft explain find generate give implement list look make move open plan print put read refactor
    remove rename replace reply review rewrite run say set show summarise summarize tell translate
    try update use using write analyse analyze answer ask investigate patch
""")
_NO_REPORTS = _TASKS | _words("""
    ok okay alright yes yeah no now well actually wait hm hmm great nice good thanks hi hello how
    what which where who is are does can could we you this that
""")
_OBJECTS = ("the ", "a ", "an ", "it ", "this ", "all ", "my ", "our ")
_NO_VERBS = _words("""
    after since when whenever on in under with for but and so hey why getting seeing sometimes fix
    debug suddenly today
""")
_WISHES = _words("should must want wants need needs please let lets")
_TALK = _words("""
    let i we now next first done fixed here all if please try sorry thanks perfect great good sure
    check checking looking reading to note summary yes ok okay
""")
_HEDGES = _words("might may should maybe perhaps probably could let ll now passed")
_FLAWS = _words("""
    never not no t nothing without but so since because while instead than only already twice both
    same default defaults before assume assumes stale missing behind too still every which leaving
    causing
""")
_ZH_EDITS = "[改换換加删刪移设設抽拆放替]|[调調](?!用)|去掉|[升降][级級]|关闭|關閉|开启|指定"
_WORDS = spaces_for_all_but(b"_`/").lower()


def _split(text: str) -> list[str]:
    """Return the ASCII words of *text* in lower case, and at least one."""
    return text.encode().translate(_WORDS).decode().split() or [""]


def _pattern(source: str) -> Callable[[str], bool]:
    # Compiled on first use: most runs need few of them.
    compiled = cache(lambda: re.compile(source))
    return lambda text: compiled().search(text) is not None


def _chinese(source: str) -> Callable[[str], bool]:
    matches = _pattern(source)
    return lambda text: not text.isascii() and matches(text)


_later_order = re.compile(r"[.,!\n] ?(?:[Nn]ow |[Tt]hen |[Aa]lso )?([A-Za-z]+) ")
_zh_task = _chinese(
    "[写寫请請把再补補改吗嗎]|实现|實現|添加|新增|生成|如何|怎[么麼样](?!办|辦|回事)|(?<![为為])什[么麼]"
    "|我[想要]|能否|翻译|解释|介绍|总结|[帮幫]我(?!看|查|排查)"
)


def is_task(request: str) -> bool:
    """Tell an order, a wish or a question from a request that states how things are."""
    first, _, rest = request.partition(" ")
    first = first.lower().rstrip(",.!:")
    return (
        first in _NO_REPORTS
        or request.startswith(("/", "#", "<", '"'))
        or (rest.startswith(_OBJECTS) and first not in _NO_VERBS)
        or not _WISHES.isdisjoint(_split(request))
        or not _TASKS.isdisjoint(map(str.lower, _later_order.findall(request)))
        or _zh_task(request)
    )


is_theory = _pattern(
    r"^(?:[Ww]hat(?: is|.s| are) (?:the difference|an? )|[Ee]xplain (?:how|what)"
    r"|[Hh]ow do(?:es)? .* work|.{,40}(?:什[么麼]是|[区區][别別]|原理))"
)
"""A question whose answer may speak of problems and fixes, though nothing is wrong."""

_opening_verb = re.compile(
    r"(?:(?:Then|So|Just|Instead|Simply),? |You (?:need|have) to |I(?:.ve| have)? (?=\w+ed ))?"
    r"([A-Za-z]+?)(ing|ed)? (?!sure|of|is|was|are|has|fails)(?=.{6})"
)
_has_effect = _pattern(
    r" (?:fix|keep|get|hold|stop|make|bring|cut|remove|avoid|resolve|solve|prevent|clear|let|drop)"
    r"(?:e?s|ed)\b"
)
_is_done = _pattern(
    r"^(?:I now |(?:I(?:.ve| have)? )?(?:[Mm]ade|put|gave|split) (?:the|it)\b"
    r"|(?!Now|I |Let|It |You|We )[^,]{3,80}?(?<! right) "
    r"(?:now [a-z]+s |(?:gets|has|uses|returns) .* now[.,]))"
)
_zh_remedy = _chinese(
    rf"^(?:(?:我|已经?|只[要需]|建议|到.{{1,8}})?(?:[把将將给給]|用(?!户)).{{1,80}}?|我|已经?"
    rf"|在.{{1,30}}[里中])(?:{_ZH_EDITS})|^已对|^[执執]行 ?`|(?:即可|就行|就好|就可以)了?[。！]?$"
)


def is_remedy(sentence: str) -> bool:
    """Recognise an order, a change with its effect, or a change told without the usual verbs."""
    if verb := _opening_verb.match(sentence):
        stem, ending = verb[1].lower(), verb[2]
        if not ending:
            if stem in _EDITS:
                return True
        elif not _EDITS.isdisjoint((stem, stem + "e", stem[:-1])):
            is_act = verb.start(1) > 0 or sentence.startswith((*_OBJECTS, "`"), verb.end())
            return is_act if ending == "ed" else _has_effect(sentence)
    may_be_done = " now" in sentence or sentence.startswith(("I", "Made"))
    return (may_be_done and _is_done(sentence)) or _zh_remedy(sentence)


is_probe = _pattern(
    r"\b(?:paste|send me|share|tell me|show me|let me|to (?:see|check|confirm|verify|debug)"
    r"|snapshot|log(?:ging|s)?\W*$)|发给我|贴|看看|试试|如果|我来|我先|让我|debug。"
)
"""A step that looks for the fault, and mends nothing."""

is_aside = _pattern(
    r"^(?:(?:I(?:.ve| have)? )?(?:[Aa]lso\b|[Aa]dd(?:ed)? (?:a |some |more )?"
    r"(?:temporary|debug|logging|logs|tracing)\b)|.*by (?:mistake|accident)"
    r"|.{,50}?(?:[Ff]ixed|[Uu]pdated|[Aa]dded|[Ss]implified)\W+(?:(?:an?|the|some|two|new) )*"
    r"(?i:typos?|lint|formatting|readme|changelog|docs|comments?|(?:regression |unit )?tests?"
    r"|https)\b(?![-_/])|另外|顺便|順便|顺手)"
)
"""Work done along the way, which did not solve the problem."""

_is_courtesy = _pattern(
    r"^(?:[*|>]|There (?:are|is) (?:a few|several|two|three)|You(?:.re| can| need)"
    r"|Th(?:is|at)(?:.s| is a| looks| usually| can)\b)"
)
_zh_talk = _chinese("^(?:[我请請让讓先已]|好的|可以)|可能|如果|也许|通过[。，]|建议")


def is_account(sentence: str) -> bool:
    """Tell an account of how things stand from a plan, a guess, a result or a courtesy."""
    words = _split(sentence)
    return not (
        (words[0] in _TALK and sentence[0].isascii())
        or not _HEDGES.isdisjoint(words)
        or sentence.endswith(("?", "？", ":", "："))
        or _is_courtesy(sentence)
        or _zh_talk(sentence)
        or is_remedy(sentence)
    )


_zh_flaw = _chinese("[不没沒未而却卻但因都只缺]|所以|导致|導致|默认|預設|形成|超过|同时|失效")


def names_flaw(sentence: str) -> bool:
    """Find a contrast, a lack or a consequence, which nearly every explanation of a fault has."""
    return not _FLAWS.isdisjoint(_split(sentence)) or _zh_flaw(sentence)
