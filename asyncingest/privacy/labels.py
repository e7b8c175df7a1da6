"""Tell from the words around it whether what could be a hash or an id is a credential.

The nearest word that says what the value is decides, however the sentence is phrased.
"""

from asyncingest.privacy.names import OTHER_WORDS, is_harmless
from asyncingest.privacy.rule import preceded, regex

_REACH, _CLAUSE_LENGTH = 120, 50
_SHORTEST_HEX_KEY = 32

# For lower-case text. Each word opens with a literal, which lets `re` skip to it.
_CREDENTIAL = (
    r"token|secret|apikey\b|key\b(?<![a-z]...)|credential|bearer|passw|authenticat"
    rf"|p(?<!\w.)(?:at|sk|wd)\b|{OTHER_WORDS}"
)
_PUBLIC = (
    r"(?i:commit|sha(?![a-z])|md5|hash|digest|sum\b|(?:\b|_|uu|gu)ids?\b|\brev(?:ision|ert|\b)|\bfix"
    r"|merge|trace|session|cache|fingerprint|primary[ _]?key)|提交|哈希"
)
_BEFORE_LOGIN = (" -u ", " --user ", " --user=", " login ", " login=", ".login=")
_VARIABLE = r"""\b[A-Z][A-Z\d]*+_[A-Z\d_]++=["']?"""
_PUBLIC_VARIABLE = (
    "ID|REF|REV|TAG|VERSION|BASE|HEAD|ADDR|PRINT|PUB|BUILD|RELEASE|CONTRACT|WALLET|SHA"
)
# Things that have ids. In a later clause, the value is theirs.
_THING = (
    r"(?i:\b(?:account|branch|build|client|container|file|image|job|message|order|project|record"
    r"|request|row|run|task|tenant|user|version)s?\b)|请求|订单|任务|用户"
)
_OF_SOMETHING_ELSE = rf"(?: {_THING}| in| at| see| since| that| by)\Z"
_STRUCTURE = r"""[={}\[\]|]|["']:|[,;] ?[\w-]++: ?\W?\Z"""
_INTRODUCTION = (
    r"""(?:\b(?:is|was|it's|be|being|to|with|use|using|try|one)|[:：,，—–(是为用成])[ "'`*“]*+\Z"""
)
_CALLED_AFTER = (
    r"""[`'"*]*+,? ?(?:\(|(?:which |that )?(?:is|was|as)|作为|就?是|这个|[填写放当]) ?"""
    rf"(?:(?!(?:of|for|that|where|when|{_PUBLIC}) )[a-z]{{1,12}} ){{0,3}}"
    rf"(?:\w{{0,20}}?|[^ -~，。]{{1,8}}?)(?:{_CREDENTIAL})"
    rf"|\W? (?:in|into|for) (?:\w{{1,12}} ){{1,2}}(?:{_CREDENTIAL}) "
    "(?:field|box|input|prompt|header)"
)


def is_called_secret(text: str, start: int, end: int) -> bool:
    lead = text[max(start - _REACH, 0) : start]
    if lead.rstrip("\"'").endswith(_BEFORE_LOGIN):
        return True
    if "=" in lead[-2:] and (variable := preceded(text, start, _VARIABLE)):
        is_long = end - start >= _SHORTEST_HEX_KEY and text[start:end].isalnum()
        if is_long and not regex(f"{_PUBLIC}|{_PUBLIC_VARIABLE}").search(variable[0]):
            return True
    before = lead.rstrip(" \r\n`").rpartition("\n")[2].lower()
    labels = list(regex(_CREDENTIAL).finditer(before))
    if not labels or text[start - 1] in "/@":
        return bool(regex(_CALLED_AFTER).match(text[end : end + _REACH].lower()))
    label = labels[-1]
    if regex(_PUBLIC).search(before, max(label.start() - 10, 0)):
        return False
    return not is_harmless(before[: label.start()]) and _leads_to_value(before[label.end() :])


def _leads_to_value(gap: str) -> bool:
    """Tell whether the words between a label and a value are still about that label."""
    if regex(_OF_SOMETHING_ELSE).search(gap):
        return False
    if len(gap) <= _CLAUSE_LENGTH and not regex(r"\. |[,;|{}。，]").search(gap):
        return True
    return bool(regex(_INTRODUCTION).search(gap)) and not regex(f"{_STRUCTURE}|{_THING}").search(
        gap
    )
