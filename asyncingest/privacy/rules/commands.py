"""Passwords that only their place in a command, a call or a connection string gives away."""

import re
from collections.abc import Iterator

from asyncingest.privacy.names import Kind
from asyncingest.privacy.placeholders import PASSWORD
from asyncingest.privacy.rule import (
    QUOTES,
    START,
    WORD,
    Finder,
    Rule,
    Span,
    matches,
    narrow,
    preceded,
    regex,
    words,
)
from asyncingest.privacy.shapes import is_ordinary, is_stand_in, looks_like_key
from asyncingest.privacy.values import Setting, secret_at

_NEXT_LINE = 256
_ARGUMENTS = r"(?:(?> |\\\r?\n)++[^\s|;&]++){0,24}?(?> |\\\r?\n)++"
_USER = r"""["']?[\w.@\\${}-]*+"""
_STRING = r"""(?:"[^"\n]{0,200}"|'[^'\n]{0,200}'|[\w.]{1,40})"""


def _after(pattern: str, setting: Setting = Setting.LITERAL) -> Finder:
    """Find the password that starts where *pattern* ends."""

    def find(text: str, start: int, end: int) -> Iterator[Span]:
        while found := regex(START + f"(?:{pattern})").search(text, start, end):
            span = secret_at(text, found.end(), Kind(PASSWORD, sure=True), setting)
            start = span[1] if span else found.end()
            if span and not regex(r"-.*|\d{2,5}(?>:\d++)++|pass(?:word)?").fullmatch(
                text, *span[:2]
            ):
                yield span

    return find


# Programs (for both RE2 and `re`), what precedes the password in their arguments, and an example.
_COMMANDS = (
    ("mysql[a-z]*|mariadb[a-z-]*|7z[az]?|unrar|rar", r"-p(?=\S)", "mysql -u root -p«{p}» shop"),
    (
        "(?:docker|podman|helm registry|az|oc|cf|oras|skopeo) login|sshpass|mongo[a-z]*",
        "-p ?",
        "docker login -u ci -p «{p}»",
    ),
    ("redis-cli|valkey-cli", "(?:-a|(?i:auth)) ", "redis-cli -a «{p}» ping"),
    ("sqlcmd|bcp|isql|zip|unzip|mosquitto_[ps]ub|ipmitool", "-P ?", "sqlcmd -U sa -P «{p}»"),
    ("ldap[a-z]+|add-generic-password", "-w ", "ldapsearch -x -w «{p}»"),
    ("openssl", "(?:-k |pass:)", "openssl rsa -passin pass:«{p}»"),
    ("ssh-keygen", "-[NP] ", "ssh-keygen -t ed25519 -N '«{p}»'"),
    ("smbclient|rpcclient", f"-U ?{_USER}%", "smbclient -L nas -U guest%«{p}»"),
    ("w?x?freerdp[0-9]?", "/p:", "xfreerdp /u:ops /p:«{p}» /v:example.com"),
    ("signtool|schtasks", "/r?p ", "signtool sign /f app.pfx /p «{p}» app.exe"),
    ("(?:unlock|create)-keychain", "-p ", "security unlock-keychain -p «{p}» ci.keychain"),
    ("sudo -S", "<<< ?", 'sudo -S make install <<< "«{p}»"'),
    ("useradd|usermod", "-p ", "useradd -m -p «{p}» ops"),
    ("lftp", f"-u {_USER},", "lftp -u deploy,«{p}» example.com"),
    (
        "htpasswd",
        r"-\w*b\w* (?>-\w++ )*+(?:\S++ (?=\S++ [^\s|>;&]))?\S++ ",
        "htpasswd -bc .htpasswd admin «{p}»",
    ),
    ("rabbitmqctl", r"(?:add_user|change_password) \S++ ", "rabbitmqctl add_user app «{p}»"),
    ("mc alias set", r"http\S++ \S++ ", "mc alias set s3 https://example.com admin «{p}»"),
    ("snmp-server", "community ", "snmp-server community «{p}» RO"),
    ("net use", r"/user:\S++ ", "net use Z: /user:backup «{p}»"),
    ("net user", r"(?!/)\S++ (?![/*])", "net user backup «{p}» /add"),
    ("secret set", "(?:--body|-b|--value) ", "gh secret set DEPLOY --body «{p}»"),
    ("ConvertTo-SecureString", r"(?=[\"'])", 'ConvertTo-SecureString "«{p}»" -AsPlainText'),
)

_READS_SECRET = (
    "password-stdin|sudo -S|chpasswd|passwd --stdin|with-token|secrets? (?:put|set|create)"
)

# Calls, by the place of the argument that is a password or a key.
_FIRST_IS_SECRET = (
    r"bcrypt\.(?:hash|compare|checkpw)\w*|(?:generate_)?password_hash|hash_?[pP]assword"
    r"|make_password|hmac\.new|Fernet|cookieParser"
)
_SECOND_IS_SECRET = (
    r"(?:jwt|JWT)\.(?:sign|verify|encode|decode)|createHmac|AES\.(?:en|de)crypt"
    r"|WiFi\.(?:begin|softAP)|signInWith\w+"
)

_CODE_USES = (
    "verification|recovery|backup|2fa|mfa|otp|one-time|security|access|wi-?fi|door|sms|unlock"
)
_CJK_CODES = "验证码|驗證碼|提取码|恢复码|激活码|访问码"

_GENERIC_USERS = words("""
    admin administrator api app default elastic git gitlab-ci-token guest mongo mysql oauth2
    postgres redis root sa test token user username x-access-token __token__
""")
_IN_USER, _IN_PASSWORD = narrow(QUOTES + ":/@<>"), narrow('"`')
_PASSWORD_ONLY = r"trojan|hysteria2?|hy2|\bss"
# A password may hold `@` and `/`: it ends at an `@` before a clear host, or else at the last one.
_USER_INFO = rf"""(?x)
    ://({_IN_USER}{{0,200}}+) (?::(?!\d{{1,5}}[/?,])({_IN_PASSWORD}{{1,256}}?)|:)?
    @(?= [a-z\d][a-z\d.-]{{0,99}}(?:\.[a-z]{{2,}}+|:\d++)(?![^\s/?:,"'`)])
       | (?![^\s"'`@]{{0,256}}+@) )
"""


def _url_credentials(text: str, start: int, end: int) -> Iterator[Span]:
    for found in regex(_USER_INFO).finditer(text, start, end):
        user, password = found.groups()
        if looks_like_key(user) and not is_stand_in(user):
            yield found.start(1), found.end() - 1, PASSWORD
        elif not password and preceded(text, found.start(), _PASSWORD_ONLY, reach=10):
            if user and not is_stand_in(user) and not is_ordinary(user):
                yield *found.span(1), PASSWORD
        elif password and not is_stand_in(password) and "://" not in password:
            generic = not user or user.lower() in _GENERIC_USERS or is_stand_in(user)
            yield found.start(2 if generic else 1), found.end(2), PASSWORD


def _expected_passwords(text: str, start: int, end: int) -> Iterator[Span]:
    answer = r"""assword[^\n]{0,12}?\s{1,40}send (?:-- )?"([^"\\\n]{1,200}+)"""
    for found in regex(answer).finditer(text, start, end + _NEXT_LINE):
        if _is_value(found):
            yield *found.span(1), PASSWORD


def _codes(text: str, start: int, end: int) -> Iterator[Span]:
    label = (
        rf"(?i:(?:{_CODE_USES}) codes?)(?: is| was| are)?:?\s{{1,4}}|(?:{_CJK_CODES})[是为：: ]*+"
    )
    code = (
        r"(?!\d++-?(?:digit|char|min))(?=[A-Za-z-]{0,12}\d)"
        r"([A-Za-z0-9][A-Za-z0-9-]{3,39}+)(?!\w|\.\w|位)"
    )
    for found in regex(label).finditer(text, start, end + 4):
        position = found.end()
        while listed := regex(rf"{code}[,\s]{{0,4}}").match(text, position):
            yield *listed.span(1), PASSWORD
            position = listed.end()


def _is_value(found: re.Match[str]) -> bool:
    value = found[found.lastindex or 0]
    return not is_stand_in(value) and not is_ordinary(value)


RULES = (
    Rule(
        "url_password",
        r"://[^\s/]*@|://[^\s/:]*:\S*@",
        _url_credentials,
        (
            "postgres://app:«{a8}@{a8}»@db.example.com/shop",
            "redis://:«{p}»@cache.example.com:6379/0",
            "amqp://«marta:{p}»@mq.example.com",
            "https://«{h40}»@git.example.com/app.git",
            "postgres://app:${PASSWORD}@db.example.com https://example.com:8443/npm/vue@3.4.21",
        ),
    ),
    *(
        Rule(
            "command_password",
            f"{WORD}(?:{programs}) ",
            _after(f"(?:{programs}){_ARGUMENTS}{flag}"),
            (example,),
        )
        for programs, flag, example in _COMMANDS
    ),
    Rule(
        "command_password",
        r"\s(?:-[a-zA-Z]*[uUa] ?|--(?:proxy-user|user|auth)[ =])[^\s:]*:",
        _after(
            rf"(?:curl|https?|xh){_ARGUMENTS}"
            rf"(?:-[a-zA-Z]*[uUa] ?|--(?:proxy-user|user|auth)[ =]){_USER}:(?!//)"
        ),
        ("curl -u admin:«{p}» https://example.com", "curl -X POST \\\n  --user 'ci:«orchid»' x"),
        whole_line=True,
    ),
    Rule(
        "command_password",
        " -[pPW] [^-]",
        _after(rf"(?:-[uUl]|--user(?:name)?|login){_ARGUMENTS}-[pPW] (?![\d.]++:)", Setting.NEARBY),
        ("influx -u admin -p «{p}»", "docker run -u app -p 8080:80 nginx"),
        whole_line=True,
    ),
    Rule(
        "command_password",
        f"{WORD}(?:{_READS_SECRET})",
        matches(
            r"""(?:echo|printf) (?:-\w++ )?["']?(?:\w++:(?=.{1,200}chpasswd))?"""
            r"""([^\s"'|]{1,400}+)["']? ?\|"""
            rf"[^|\n]{{0,120}}(?:{_READS_SECRET})",
            PASSWORD,
            _is_value,
        ),
        ("echo '«{p}»' | sudo -S make install", "echo $TOKEN | docker login --password-stdin"),
        whole_line=True,
    ),
    Rule(
        "command_password",
        r"\| ?base64",
        _after(
            r"""(?:echo|printf) (?:-\w++ )?["']?[\w.@-]++:(?=\S{1,200} ?\| ?base64)""",
            Setting.NEARBY,
        ),
        ("echo -n 'ci:«{p}»' | base64", "echo $USER:$PASS | base64"),
        whole_line=True,
    ),
    Rule(
        "command_password",
        "AUTH ",
        _after(r"AUTH (?:[a-z]++ (?=\S))?", Setting.NEARBY),
        ("AUTH «{p}»", "AUTH LOGIN"),
    ),
    Rule(
        "command_password",
        WORD + "expect .*assword",
        _expected_passwords,
        ('expect "Password:"\nsend "«{p}»\\r"',),
        whole_line=True,
    ),
    Rule(
        "one_time_code",
        (f"{WORD}(?i:(?:{_CODE_USES}) code)", _CJK_CODES),
        _codes,
        ("Your verification code is «{d6}».", "Backup codes: «{d4}-{l4}», «{d4}-{l4}» or call"),
    ),
    Rule(
        "sql_password",
        WORD + "(?i:identified (?:by|with))",
        _after(r"""(?i:identified (?:with \w++ )?by (?:password )?)(?=["'])|IDENTIFIED BY """),
        ("CREATE USER app IDENTIFIED BY '«{p}»';", "Rows are identified by position."),
    ),
    Rule(
        "login_call",
        r"(?:[aA]uth|[lL]ogin|Credentials?|authenticate|getConnection|connect)\w* ?=? ?\(.*[\"']",
        _after(
            rf"(?:(?:(?<!_)auth|\w{{0,30}}(?:[a-z]Auth|basic_auth|[lL]ogin|Credentials?|authenticate))"
            rf" ?=? ?\({_STRING}, ?"
            rf"|(?:getConnection|mysqli?_connect)\((?:{_STRING}, ?){{2}})(?=[\"'])"
        ),
        ('requests.get(url, auth=("admin", "«{p}»"))', "smtp.login(user, password)"),
    ),
    Rule(
        "secret_argument",
        rf"{WORD}(?:{_SECOND_IS_SECRET}|{_FIRST_IS_SECRET})\(",
        _after(
            rf"(?:(?:{_SECOND_IS_SECRET})\((?:{_STRING}|\{{[^{{}}\n]{{0,200}}\}}), ?"
            rf"|(?:{_FIRST_IS_SECRET})\()(?=b?[\"'])"
        ),
        ("jwt.sign({ id }, '«{p}»')", 'bcrypt.hashpw(b"«{p}»", salt)', "jwt.verify(token, key)"),
    ),
    Rule(
        "secret_argument",
        WORD + r"(?:btoa|b64encode|Buffer\.from)\(",
        _after(r"""(?:btoa|b64encode|Buffer\.from)\(b?["'][\w.@-]++:""", Setting.NEARBY),
        ("btoa('ops:«Tiger{d4}»')", "btoa('user:' + password)"),
    ),
    Rule(
        "connection_password",
        (r"@(?:tcp|unix)\(|:(?:543\d|\*):|:thin:", WORD + "sqlplus "),
        matches(
            r"(?<!\w)\w++:(\S{1,200}?)@(?:tcp|unix)\("
            r"|(?::thin:|sqlplus (?:-\w )?)\w++/([^\s@]{1,200}+)@"
            r"|[\w*>]:(?:543\d|\*):[\w*-]++:[\w*-]++:(\S++)",
            PASSWORD,
            _is_value,
        ),
        ("app:«{p}»@tcp(db.example.com:3306)/shop", "db.example.com:5432:shop:app:«{p}»"),
        whole_line=True,
    ),
)
