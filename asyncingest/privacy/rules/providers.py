"""Tokens that their own shape gives away."""

from collections.abc import Iterator

from asyncingest.privacy.placeholders import API_KEY, TOKEN
from asyncingest.privacy.rule import START, WORD, Finder, Rule, Span, matches, regex
from asyncingest.privacy.shapes import UUID

# Name, placeholder, prefix (for both RE2 and `re`), the rest, and an example.
_PREFIXED = (
    (
        "anthropic_key",
        API_KEY,
        "sk-ant-",
        r"(?!your|api\d\d-(?:your|\.))[\w-]{12,}+",
        "sk-ant-api03-{u93}",
    ),
    (
        "openai_style_key",
        API_KEY,
        "sk-",
        r"(?!ant-|ecdsa-|(?:proj-)?your|(?:[a-z]{2,12}-){2,9}[a-z]{2,12}(?![\w-]))[\w-]{16,}+",
        "sk-proj-{u80}",
    ),
    ("aws_key_id", API_KEY, "A[KS]IA|ABIA|ACCA", "[A-Z0-9]{16,}+", "AKIA{r16}"),
    ("aws_bedrock_key", API_KEY, "ABSK|bedrock-api-key-", "[A-Za-z0-9+/]{40,}+=*", "ABSK{b110}="),
    ("aliyun_key_id", API_KEY, "LTAI", "[A-Za-z0-9]{12,}+", "LTAI{a20}"),
    ("tencent_key_id", API_KEY, "AKID", "[A-Za-z0-9]{20,}+", "AKID{a32}"),
    ("volcengine_key_id", API_KEY, "AKLT", r"[\w-]{20,}+", "AKLT{a43}"),
    ("google_api_key", API_KEY, "AIza", r"[\w-]{30,}+", "AIza{u35}"),
    (
        "google_oauth",
        TOKEN,
        r"ya29\.(?:[a-z]\.)?|GOCSPX-|1//0",
        r"[\w-]{20}(?>\.?[\w-])*+",
        "ya29.{u120}",
    ),
    ("github_token", TOKEN, "gh[pousr]_|github_pat_", r"(?!your)\w{16,}+", "ghp_{a36}"),
    (
        "gitlab_token",
        TOKEN,
        "gl(?:pat|dt|rt|ptt|cbt|ft|oas|soat|imt|agent)-|GR1348941",
        r"[\w-]{16,}+(?:\.\w{2}\.\w{6,}+)?",
        "glpat-{u20}",
    ),
    (
        "slack_token",
        TOKEN,
        r"xox[a-z][-.]|xapp-",
        r"(?!your)[\w%-]{10,}+",
        "xoxb-{d12}-{d13}-{a24}",
    ),
    (
        "stripe_key",
        API_KEY,
        "[sr]k_(?:live|test|prod)_|whsec_",
        "[A-Za-z0-9+/]{16,}+=*",
        "sk_live_{a40}",
    ),
    ("huggingface_token", TOKEN, "hf_|api_org_", "[A-Za-z0-9]{30,}+", "hf_{w34}"),
    ("npm_token", TOKEN, "npm_", "[A-Za-z0-9]{30,}+", "npm_{a36}"),
    ("pypi_token", TOKEN, "pypi-Ag", r"[\w-]{30,}+", "pypi-Ag{u120}"),
    ("docker_token", TOKEN, "dckr_[op]at_", r"[\w-]{20,}+", "dckr_pat_{u27}"),
    ("groq_key", API_KEY, "gsk_", "[A-Za-z0-9]{30,}+", "gsk_{a52}"),
    ("xai_key", API_KEY, "xai-", "[A-Za-z0-9]{30,}+", "xai-{a80}"),
    ("perplexity_key", API_KEY, "pplx-", "[A-Za-z0-9]{30,}+", "pplx-{a48}"),
    ("replicate_token", TOKEN, "r8_", "[A-Za-z0-9]{30,}+", "r8_{a37}"),
    ("langsmith_key", API_KEY, "lsv2_", r"\w{30,}+", "lsv2_pt_{h32}_{h10}"),
    ("atlassian_token", TOKEN, "AT[AC]TT3", r"[\w=-]{30,}+", "ATATT3{u180}={c8}"),
    ("databricks_token", TOKEN, "dapi[0-9a-f]", r"[0-9a-f]{31,}+(?:-\d)?", "dapi{h32}"),
    ("digitalocean_token", TOKEN, "do[opr]_v1_", "[0-9a-f]{32,}+", "dop_v1_{h64}"),
    (
        "doppler_token",
        TOKEN,
        r"dp\.(?:pt|st|ct|sa)\.",
        r"(?:[\w-]{1,35}\.)?\w{30,}+",
        "dp.st.dev.{a43}",
    ),
    ("grafana_token", TOKEN, "glsa_|glc_", r"[\w+/]{30,}+=*", "glsa_{a32}_{h8}"),
    ("linear_key", API_KEY, "lin_(?:api|oauth)_", r"\w{30,}+", "lin_api_{a40}"),
    ("neon_password", TOKEN, "npg_", "[A-Za-z0-9]{12,}+", "npg_{a12}"),
    ("heroku_key", API_KEY, "HRKU-", r"[\w-]{30,}+", "HRKU-{uuid}"),
    ("notion_token", TOKEN, "ntn_", r"\w{30,}+", "ntn_{a46}"),
    ("new_relic_key", API_KEY, "NR(?:AK|II|JS)-", r"[\w-]{19,}+", "NRAK-{c27}"),
    ("postman_key", API_KEY, "PMAK-", r"[\w-]{30,}+", "PMAK-{h24}-{h34}"),
    ("sendgrid_key", API_KEY, r"SG\.", r"[\w-]{16,}+\.[\w-]{16,}+", "SG.{u22}.{u43}"),
    ("sentry_token", TOKEN, "sntry[a-z]_", r"[\w+/=]{30,}+", "sntryu_{h64}"),
    ("shopify_token", TOKEN, "shp(?:at|ca|pa|ss)_", r"\w{30,}+", "shpat_{h32}"),
    ("square_token", TOKEN, "sq0(?:at[pb]|cs[pb])-", r"[\w-]{22,}+", "sq0atp-{u22}"),
    ("supabase_token", TOKEN, "sbp_|sb_secret_", r"[\w-]{22,}+", "sbp_{h40}"),
    ("tailscale_key", API_KEY, "tskey-", r"[\w-]{20,}+", "tskey-auth-{a16}-{a33}"),
    ("tavily_key", API_KEY, "tvly-", r"(?:dev-|prod-)?[A-Za-z0-9]{20,}+", "tvly-dev-{a32}"),
    ("twilio_key", API_KEY, "SK[0-9a-f]", "[0-9a-f]{31,}+", "SK{h32}"),
    ("vault_token", TOKEN, r"hv[sbr]\.", r"[\w-]{20,}+", "hvs.{u90}"),
    ("age_key", TOKEN, "AGE-SECRET-KEY-", r"\w{30,}+", "AGE-SECRET-KEY-1{c58}"),
    ("wakatime_key", API_KEY, "waka_", "[0-9a-f-]{36}", "waka_{uuid}"),
    (
        "cloudflare_key",
        API_KEY,
        r"v1\.0-[0-9a-f]",
        "[0-9a-f]{23}-[0-9a-f]{64,}+",
        "v1.0-{h24}-{h146}",
    ),
    ("firecrawl_key", API_KEY, "fc-[0-9a-f]", r"[0-9a-f]{31}\b", "fc-{h32}"),
    ("modelscope_token", TOKEN, "ms-[0-9a-f]", "[0-9a-f]{7}-[0-9a-f-]{27}", "ms-{uuid}"),
    ("launchdarkly_key", API_KEY, "(?:sdk|mob)-[0-9a-f]", "[0-9a-f-]{35}", "sdk-{uuid}"),
    ("aiven_password", TOKEN, "AVNS_", r"[\w-]{19,}+", "AVNS_{u19}"),
    ("mercado_pago_token", TOKEN, "APP_USR-", "[0-9a-f-]{36,}+", "APP_USR-{d16}-{d6}-{h32}-{d9}"),
    ("amazon_mws_token", TOKEN, r"amzn\.mws\.", "[0-9a-f-]{36}", "amzn.mws.{uuid}"),
    ("sourcegraph_token", TOKEN, "sgp_", r"\w{40,}+", "sgp_local_{h40}"),
    (
        "braintree_token",
        TOKEN,
        r"access_token\$",
        r"[a-z]++\$\w++\$[0-9a-f]{32}",
        "access_token$production$k{l15}$a{h31}",
    ),
    ("baidu_key", API_KEY, "bce-v3/", r"[\w-]{20,}+/\w{30,}+", "bce-v3/ALTAK-{a21}/{h40}"),
    ("mapbox_token", TOKEN, r"[pst]k\.eyJ", r"[\w-]{20,}+\.[\w-]{16,}+", "sk.eyJ{u40}.{u22}"),
    (
        "onepassword_key",
        TOKEN,
        "A3-",
        "[A-Z0-9]{6}(?:-[A-Z0-9]{5,11}){4,5}",
        "A3-{c6}-{c11}-{c5}-{c5}-{c5}",
    ),
    ("fly_token", TOKEN, "FlyV1 |fm[12][ar]?_", r"[\w+/=,-]{40,}+", "FlyV1 fm2_{b120}"),
    (
        "jwt",
        TOKEN,
        "eyJ",
        r"[\w-]{8,2000}+={0,2}(?:\.{1,2}[\w-]{2,}+={0,2}){1,4}",
        "eyJ{u30}.eyJ{u60}.{u43}",
    ),
    (
        "password_hash",
        TOKEN,
        r"\$(?:2[aby]|argon2i?d?|apr1|[156y]|scrypt)\$",
        r"[\w$./+=,]{20,}+",
        "$2b$12$N{a52}",
    ),
)

# Name, trigger, pattern and an example. The mark is inside these tokens, or in the URL before.
_OTHERS = (
    (
        "azure_client_secret",
        r"\dQ~",
        r"(?<![\w~.-])[\w~.-]{3}\dQ~[\w~.-]{29,33}[\w~-]",
        "«{a3}8Q~{u34}»",
    ),
    (
        "discord_token",
        WORD + r"[MNO][\w-]{4}[\w-]*\.[\w-]{6}\.",
        START + r"[MNO][\w-]{22,27}\.[\w-]{6}\.[\w-]{27,}+",
        "«M{a25}.G{a5}.{u38}»",
    ),
    (
        "telegram_token",
        r"\d:AA",
        r"(?<!\d)\d{6,12}:AA[\w-]{30,}+",
        "https://api.telegram.org/bot«{d10}:AA{u33}»/getMe",
    ),
    (
        "terraform_token",
        r"\.atlasv1\.",
        r"[A-Za-z0-9]{14}\.atlasv1\.[\w=-]{30,}+",
        "«{a14}.atlasv1.{a67}»",
    ),
    (
        "zhipu_key",
        r"\d[a-f]*\.[A-Za-z0-9]{16}",
        START + r"[0-9a-f]{32}\.(?![a-z]{16})[A-Za-z0-9]{16}(?!\w)",
        "«{h32}.{a16}»",
    ),
    (
        "app_id_key",
        WORD + r"(?i:app_?id)[\\\"' :=]+[0-9a-f]{8}",
        r"(?i:app_?id)[\\\"' :=]{1,8}([0-9a-f]{32})\b",
        "https://api.example.com/weather?q=Oslo&appid=«{h32}»",
    ),
    (
        "oauth_code",
        r"[?&]code=\S{8}",
        r"[?&]code=((?=[A-Za-z_-]*+\d)(?![A-Z\d_]++(?![\w-]))[\w%.+/~-]{16,}+=*)",
        "https://example.com/callback?code=«{uuid}»&state=1",
    ),
    ("deepl_key", ":fx", START + UUID + r":fx\b", "«{uuid}:fx»"),
    ("fal_key", r"\d[a-f]*:[0-9a-f]{8}", START + UUID + r":[0-9a-f]{32}\b", "«{uuid}:{h32}»"),
    (
        "convex_key",
        r"\|[0-9a-f]{8}",
        START + r"(?:prod|dev|preview):[\w:-]{1,80}+\|[0-9a-f]{32,}+",
        "«prod:happy-otter-123|{h64}»",
    ),
    (
        "mailgun_key",
        r"-[0-9a-f]{8}-[0-9a-f]{5}",
        START + r"[0-9a-f]{32}-[0-9a-f]{8}-[0-9a-f]{8}\b",
        "«{h32}-{h8}-{h8}»",
    ),
    ("new_relic_key", "NRAL", START + r"[0-9A-Za-z]{36}NRAL\b", "«{h32}FFFFNRAL»"),
    ("mailchimp_key", r"-us\d", START + r"[0-9a-f]{32}-us\d{1,2}\b", "«{h32}-us14»"),
    (
        "dotted_token",
        r"\.[0-9a-f]{8}",
        START + r"(?:pat[A-Za-z0-9]{14}\.[0-9a-f]{64}"
        r"|(?!sha|md5)[A-Za-z0-9]{2,24}\.[0-9a-f]{48,}+)(?!\.?\w)",
        "«pat{a14}.{h64}»",
    ),
    (
        "compound_token",
        r"[\da-f][:.|][\da-f]{8}",
        START + rf"(?:\d/(?>\d++/)*+)?(?:{UUID}|\d{{4,}}+|[0-9a-f]{{16,32}}+)"
        r"(?>[:.|](?!\d++\b)[0-9a-f]{32,}+)++(?!\.?\w)",
        "st.«{uuid}.{h32}.{h32}» or «1/{d16}:{h32}», not {h40}..{h40} or {d10}.{h32}.js",
    ),
    (
        "webhook_url",
        r"hooks?(?:b2)?/\w|hooks\.\w|hc-ping\.com/",
        r"(?:hooks\.(?:slack|zapier)\.com/[a-z]++|/(?:web)?hook(?:s|b2)?|hc-ping\.com)/"
        r"((?=[\w/@-]{0,80}?\d[A-Za-z]|[\w/@-]{0,80}?[A-Za-z]\d)(?![a-z_/-]{12})[\w/@-]{20,}+)(?!\.\w)",
        "https://hooks.slack.com/services/«T0{c9}/B0{c9}/{a24}»",
    ),
)


def _prefixed(prefix: str, rest: str, placeholder: str) -> Finder:
    def find(text: str, start: int, end: int) -> Iterator[Span]:
        # `re` skips quickly to a literal, but not to one that follows a lookbehind.
        while opening := regex(prefix).search(text, start, end):
            token = regex(f"{START}(?:{prefix}){rest}").match(text, opening.start(), end)
            start = token.end() if token else opening.start() + 1
            if token and not regex("[xX]{12}").search(token[0]):  # Not a mask.
                yield *token.span(), placeholder

    return find


RULES = (
    *(
        Rule(
            name,
            f"{WORD}(?:{prefix})",
            _prefixed(prefix, rest, placeholder),
            (f"用«{example}»了",),
        )
        for name, placeholder, prefix, rest, example in _PREFIXED
    ),
    *(
        Rule(name, trigger, matches(pattern, TOKEN), (example,))
        for name, trigger, pattern, example in _OTHERS
    ),
)
