"""Taking secrets and e-mail addresses out of text, in linear time.

Compiling a pattern costs more than running it, so each waits until the text holds one of its cues.
Every repetition is bounded, or possessive and tried from one place in a run.
"""

import re
from collections.abc import Callable
from itertools import pairwise

from realstop.regex_cache import compile_constant
from realstop.text import CUT

SECRET = "[secret]"
EMAIL = "[email]"

_MIN_RANDOM = 32
_VALUE = r"""(?P<hide>"[^"\n]{1,512}+"|'[^'\n]{1,512}+'|\\"[^"\n]{1,512}+"|["']?[^\s"']++)"""
# What stands between a name and its value: quotes or Markdown around the name, a declared type, and the sign.
_GIVEN = (
    r"""\\?["'`]?\]?(?:\*\*)?(?:: ?&?(?:[Ss]tr(?:ing)?)(?= ?=))?+[ \t]{0,40}+"""
    r"(?:=>|:=|=(?!=)|:(?!:))(?:\*\*(?=\s))?+[ \t]{0,40}+"
)
# A looser join, which prose has too: a table's cell, the next argument, or the value of a YAML pair.
_BESIDE = r"""(?:`? \| |["'], ?(?=["'])|["']?\s{1,40}+value: )"""
_PASSWORD = r"(?:pass(?:word|wd|phrase)|(?<=_)(?:pass|pwd))"
_PLACEHOLDERS = {"", "true", "false", "none", "null", "nil", "undefined", "str", "string", "required"}

# The start of a vendor's key, and the least that follows it.
_KEY_FORMS = {
    ("sk-", "xai-", "gsk_", "hf_", "npm_", "pypi-", "r8_", "lin_api_", "dop_v1_", "shpat_", "hvs."): 16,
    ("sk_live_", "sk_test_", "rk_live_", "rk_test_", "whsec_", "glpat-", "github_pat_"): 8,
    ("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "xoxb-", "xoxp-", "xoxa-", "xoxs-", "xapp-"): 8,
    ("AKIA", "ASIA", "AIza", "ya29.", "GOCSPX-", "SG.", "AGE-SECRET-KEY-"): 16,
    ("eyJ",): 24,
}


def _always(found: str) -> bool:
    return True


def _is_literal(found: str) -> bool:
    """Not a variable, a call, a placeholder or something already hidden."""
    value = found.strip("\\\"'`,;.)")
    if value.lower() in _PLACEHOLDERS or value.startswith(("${", "$(", "{{", "<", "***", SECRET, EMAIL)):
        return False
    if value[0] == "$" and value[1:].isidentifier() and value.isupper():
        return False
    if found.startswith(("os.environ", "process.env")):
        return False
    return "(" not in found or not re.fullmatch(r"[A-Za-z_.]++\((?:[\w.]*+[),;]++)?", found)


def _is_not_a_word(found: str) -> bool:
    value = found.strip("\\\"'`,;.:!?)]*")
    plain = value.replace("-", "").replace("_", "")
    is_word = plain.isalpha() and len(plain) < 20 and (plain[1:].islower() or plain.isupper())
    return len(value) >= 6 and not is_word and _is_literal(found)


def _is_quoted_or_not_a_word(found: str) -> bool:
    return _is_literal(found) if found[0] in "\"'\\" else _is_not_a_word(found)


def _holds_a_code(found: str) -> bool:
    """A long run of letters and digits, as a key in hex is. It counts only beside a name."""
    return any(not (run.isalpha() or run.isdigit()) for run in re.findall(r"[A-Za-z0-9]{16,}", found))


def _is_not_joined_words(found: str) -> bool:
    words = found.replace("-", " ").replace("_", " ").split()
    return not all(word.isalpha() and len(word) < 14 for word in words)


def _looks_random(found: str) -> bool:
    """Keys change between capitals, small letters and digits far more often than names and paths do."""
    kinds = [char.isdigit() + 2 * char.isupper() for char in found if char.isalnum()]
    changes = sum(before != after for before, after in pairwise(kinds))
    return len(set(kinds)) == 3 and changes >= 0.42 * len(found)


# Cues (in lower case), a pattern whose group `hide` is the secret, and a test of that group.
_RULES: tuple[tuple[tuple[str, ...], str, Callable[[str], bool]], ...] = (
    (
        ("private key",),
        r"(?P<hide>-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----(?:[^-]++|-(?!----))*+"
        r"(?:-----END [A-Z0-9 ]{1,50}-----)?)",
        _always,
    ),
    (("@",), r"://(?P<hide>[^\s/:@]{0,256}+:[^\s/]{1,256}|[\w-]{20,256}+)@", _always),
    # A password with a slash in it. Digits before the slash are a port.
    (("@",), r"://(?P<hide>[\w.-]{1,256}+:(?!\d++/)[^\s@]{1,256}+)@", _always),
    (
        ("hooks.slack.com", "/api/webhooks/"),
        r"(?:hooks\.slack\.com/\w{1,20}/|/api/webhooks/)(?P<hide>[\w/-]++)",
        _always,
    ),
    (
        ("authorization",),
        rf"(?i)authorization{_GIVEN}[\"']?(?:bearer|basic|token|digest|apikey) (?P<hide>[^\s\"']++)",
        _is_literal,
    ),
    (("bearer ",), r"(?i)bearer (?P<hide>[\w.~+/=-]{8,}+)", _is_not_a_word),
    (("cookie:",), r"(?i)cookie: (?P<hide>[\w.-]{1,80}+=[^\n\"']++)", _always),
    (("pass", "_pwd"), rf"(?i){_PASSWORD}{_GIVEN}{_VALUE}", _is_literal),
    (("--pass", "sshpass"), rf"(?:--pass(?:word|phrase)?|sshpass -p) (?!-){_VALUE}", _is_literal),
    (("password", "passphrase"), rf"(?i)pass(?:word|phrase)(?: is| was| to)?:? {_VALUE}", _is_not_a_word),
    (("password",), rf"(?i)password{_BESIDE}(?P<hide>[^\s|,)]++)", _is_not_a_word),
    (("</password>",), r"(?i)<password>(?P<hide>[^<\n]{1,512}+)</", _is_literal),
    (
        ("password '", "identified by"),
        r"(?:PASSWORD|(?i:identified by)) (?P<hide>'[^'\n]{1,512}+')",
        _is_literal,
    ),
    (("pass=", 'pass"', ";pwd="), rf'(?:\bPASS=|"pass": ?(?=")|;(?i:pwd)=){_VALUE}', _is_literal),
    (("pwd",), rf"(?i)\bpwd{_GIVEN}(?![\"']?(?:[/~.]|[a-z]:[\\/])){_VALUE}", _is_literal),  # not a folder
    (("secret", "token", "key"), rf"(?:SECRET|TOKEN|_KEY|APIKEY)={_VALUE}", _is_literal),
    (
        ("secret", "token", "key", "credential", "auth", "sig"),
        r"(?i)(?:secret|token|(?:api|access|secret|private|account|license|signing|encryption)[ _-]?key|"
        rf"secret_key_base|credentials?|_auth|authorization|[?&](?:key|sig|signature))"
        rf"(?:{_GIVEN}| is )(?![\"']?(?:bearer|basic) ){_VALUE}",
        _is_quoted_or_not_a_word,
    ),
    (
        ("secret", "token", "key", "auth"),
        rf"""(?i)(?:secret|token|key|auth)(?:{_GIVEN}|{_BESIDE}| is | )["'`]?(?P<hide>[\w+/=-]{{16,}}+)""",
        _holds_a_code,
    ),
    (("--",), rf"--(?:[a-z]{{1,12}}-)?(?:token|secret|api-key) (?!-){_VALUE}", _is_not_a_word),
    (("curl",), r"""\s(?:-u|--user)[ =]?["']?[^\s:]{1,128}+:(?P<hide>[^\s"']++)""", _is_literal),
    (("mysql", "mariadb"), rf"(?:mysql|mariadb)[^\n|;&]{{0,200}}? -p{_VALUE}", _is_literal),
    ((" login ",), rf"(?:docker|podman|az) login[^\n|;&]{{0,200}}? -p {_VALUE}", _is_literal),
    (("gh secret set",), rf"gh secret set[^\n|;&]{{0,200}}? (?:-b ?|--body[ =]){_VALUE}", _is_literal),
    (("redis-cli",), rf"redis-cli[^\n|;&]{{0,200}}? -a {_VALUE}", _is_literal),
)
# Not `git@host`, `package@1.2.3` or `icon@2x.png`.
_DOMAIN = r"(?!\dx\.)(?:[\w-]{1,63}+\.){1,8}[^\W\d_]{2,24}+"
_EMAIL = rf"(?<![\w.%+-])(?!git@)[\w.%+-]++(?:'[\w.%+-]{{1,64}}+)?@{_DOMAIN}"
_EMAIL_IN_URL = rf"(?<![\w.%+-])(?!git%)(?:[\w.+-]|%(?!40))++%40{_DOMAIN}"


def redact(text: str) -> str:
    """Replace what looks like a secret or an e-mail address. It goes by form, so it can miss one."""
    lowered = text.lower()
    for cues, pattern, is_secret in _RULES:
        if any(cue in lowered for cue in cues):
            text = _hide(text, pattern, is_secret)
    for starts, least in _KEY_FORMS.items():
        for start in starts:
            if start in text:
                pattern = rf"(?<![A-Za-z0-9])(?P<hide>{re.escape(start)}[\w.+/=-]{{{least},}}+)"
                text = _hide(text, pattern, _is_not_joined_words)
    if "@" in text:
        text = compile_constant(_EMAIL).sub(EMAIL, text)
    if "%40" in text:
        text = compile_constant(_EMAIL_IN_URL).sub(EMAIL, text)
    if any(len(word) >= _MIN_RANDOM for word in text.split()):
        text = _hide(text, rf"(?<![\w+/-])(?P<hide>[\w+/-]{{{_MIN_RANDOM},}}+=*+)", _looks_random)
    return text


def redact_excerpt(text: str) -> str:
    """Half a secret has no form to be known by, so the word on each side of a cut goes too."""
    pieces = text.split(CUT)
    for at in range(1, len(pieces)):
        before, after = pieces[at - 1], pieces[at]
        if before[-1:].strip():
            pieces[at - 1] = before.removesuffix(before.rsplit(maxsplit=1)[-1])
        if after[:1].strip():
            pieces[at] = after.removeprefix(after.split(maxsplit=1)[0])
    return redact(CUT.join(pieces))


def _hide(text: str, pattern: str, is_secret: Callable[[str], bool]) -> str:
    def replace(match: re.Match[str]) -> str:
        if not is_secret(match["hide"]):
            return match[0]
        return text[match.start() : match.start("hide")] + SECRET + text[match.end("hide") : match.end()]

    return compile_constant(pattern).sub(replace, text)
