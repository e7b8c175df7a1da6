"""Tell from a field's name which kind of credential it holds, and how surely."""

import functools
from typing import NamedTuple

from asyncingest.privacy.placeholders import API_KEY, PASSWORD, TOKEN
from asyncingest.privacy.rule import regex, words
from asyncingest.privacy.shapes import parts


class Kind(NamedTuple):
    placeholder: str
    sure: bool
    """If not, the name has harmless uses too, and the value must look the part."""


# The next three are read by both RE2 and `re`.
FOREIGN_PASSWORD_WORDS = "密码|密碼|口令|パスワード|비밀번호|пароль|Пароль"
PASSWORD_WORDS = f"pass(?:wor[dt]|wd|phrase|code)|{FOREIGN_PASSWORD_WORDS}"
OTHER_WORDS = (
    "密钥|秘钥|密鑰|金鑰|私钥|令牌|凭证|凭据|授权码|鉴权码|助记词|トークン|シークレット|キー|토큰"
)
# Every name that `kind_of` knows holds one of these. The short ones must end a word.
STEMS = words("""
    auth bearer contrase cookie cred csrf hmac jwt kennwort key mnemonic pass pepper phrase salt
    secret senha sess signature token xsrf
""")
SHORT_STEMS = words("ak otp pat pin psk pw pwd sid sig sk")

# Before `pass`, these make it a round of work.
COUNTING = words("first last next one per render second single third")

_PASSWORD = r"pass(?:wor[dt]|wd|phrase|code)|psk|mnemonic|contrase|senha|kennwort"
_SHORT_PASSWORD = r"pwd|pw|passe|(?:db|require|store|key|ssh|user|admin|root|smtp|ftp|mail)?pass"
_GLUED_PASS = r"(?!(?:by|com|encom|sur|tres|over|under|low|high|band|multi|sub|pre)pass)\w+pass"
_SEED = r"(?:seed|recovery|secret|pass)phrase|masterauth"
_TOKEN = r"token|secret|credentials?|creds|authorization|cookie|jwt|bearer|authtoken"
_MAYBE_TOKEN = words("""
    auth cookies cred csrf hmac oauth otp pat pepper salt secrets session sessid sessionid sid sig
    signature tokens totp xsrf jsessionid phpsessid
""")
_SECRET_KEYS = """(?x)
    (?:api|access|secret|private|priv|signing|encryption|encrypt|crypto|master|licen[cs]e|app|auth
     |application|client|consumer|account|shared|subscription|admin|service|role|hmac|aes|jwt|deploy
     |webhook|activation|product|recovery|unseal|functions)keys?
"""
# Keys and tokens that are no credentials.
_NEVER_SECRET = words("""
    cache column continuation dedup episode foreign group idempotency index item lock lookup object
    page partition pub public routing row shard sort source unique
""")
_HARMLESS = _NEVER_SECRET | words("""
    bos cancel cancellation cls data design eos hash hot identity map mask max next pad project
    query sep storage stop unk
""")
# What may follow the telling word: `password_confirmation`, `SECRET_KEY_BASE`, `token_prod`.
_QUALIFIERS = words("""
    b base confirm confirmation content data dev hex local new old plain prod production raw staging
    str string test text v val value
""")
# What is about a credential, and is not one: `token_count`, `PASSWORD_FILE`.
_ABOUT = words("""
    address age algorithm arn at budget count dir enabled endpoint env error expiration expires
    expiry field file fingerprint format header id ids input label len length limit location message
    method mode name path pattern policy prefix provider ref regex saved scope size source status
    stdin time timeout ttl type uri url usage used user username var version
""")


def is_harmless(before: str) -> bool:
    """Tell whether the text *before* "key" or "token" makes it no credential, as "cache " does."""
    word = regex(r"(?<![a-z])([A-Za-z][a-z]++)[ _-]?\Z").search(before[-16:])
    return bool(word and word[1].lower() in _NEVER_SECRET)


def is_about(name: str) -> bool:
    """Tell a field that describes a credential, such as `owner_id`, from one that may hold it."""
    return not _ABOUT.isdisjoint(parts(name)[-1:])


@functools.lru_cache(maxsize=512)
def kind_of(name: str) -> Kind | None:
    if not name.isascii():
        return Kind(PASSWORD if regex(PASSWORD_WORDS).search(name) else TOKEN, sure=True)
    names = parts(name)
    while len(names) > 1 and names[-1] in _QUALIFIERS:
        names.pop()
    if not names or names[0] == "redacted":
        return None
    if kind := _by_ending(names):
        return kind
    if names[-1] in _ABOUT:
        is_private = "".join(names).endswith(("sessionid", "secretid", "accesskeyid"))
        return Kind(TOKEN, sure=False) if is_private else None
    # The telling word comes first in `API_KEY_OPENAI` and `password_admin`.
    earlier = (_by_ending(names[:count]) for count in range(1, len(names)))
    return next((kind._replace(sure=False) for kind in earlier if kind and kind.sure), None)


def _by_ending(names: list[str]) -> Kind | None:
    last, before = names[-1], names[-2] if len(names) > 1 else ""
    if regex(rf"(?:{_PASSWORD}|{_SEED})\Z").search(before + last):
        return Kind(PASSWORD, sure=names[0] not in ("has", "is", "show", "use", "forgot"))
    if regex(_SHORT_PASSWORD).fullmatch(last) or last.endswith(("pwd", "pw")):
        return Kind(PASSWORD, sure=before not in COUNTING and names != ["pass"])
    if last in ("pin", "passwords") or regex(_GLUED_PASS).fullmatch(last):
        return Kind(PASSWORD, sure=False)
    if regex(rf"(?:{_TOKEN})\Z").search(last):
        return None if before in ("page", "next") else Kind(TOKEN, sure=before not in _HARMLESS)
    if regex(_SECRET_KEYS + r"\Z").search(before + last):
        return Kind(API_KEY, sure=last.endswith("key"))
    if last in ("key", "keys", "ak", "sk") or regex(r"[a-z]{3,}(?<!mon|tur|hoc|don)key").fullmatch(
        last
    ):
        return None if (before or last[:-3]) in _HARMLESS else Kind(API_KEY, sure=False)
    return Kind(TOKEN, sure=False) if last in _MAYBE_TOKEN else None
