import random
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from realstop.redact import redact


def made_up(length, alphabet=string.ascii_letters + string.digits):
    return "".join(random.Random(length).choices(alphabet, k=length))


HEX = made_up(32, "0123456789abcdef")


@pytest.mark.parametrize(
    ("form", "secret"),
    [
        ("use {} here", "sk-ant-api03-" + made_up(40)),
        ("use {} here", "sk-" + "a" * 30),
        ("use {} here", "ghp_" + "x" * 36),
        ("use {} here", "sk_live_" + made_up(24)),
        ("use {} here", "xoxb-1234-" + made_up(12)),
        ("use {} here", "AKIA" + made_up(16, string.ascii_uppercase)),
        ("use {} here", "AIza" + made_up(35)),
        ("use {} here", f"eyJ{made_up(17)}.eyJ{made_up(20)}.{made_up(21)}"),
        ("use {} here", made_up(44)),
        ("a\n{}\nb", "-----BEGIN RSA " + "PRIVATE KEY-----\nabc\ndef\n-----END RSA PRIVATE KEY-----"),
        ("cut short: {}", "-----BEGIN " + "PRIVATE KEY-----\nabc"),
        ("postgres://{}@db:5432/app", "app:p@ss"),
        ("redis://{}@cache", ":swordfish"),
        ("https://{}@code.example.com/a.git", HEX),
        ("https://hooks.slack.com/services/{}", "T01/B02/abc"),
        ("GET /a?key={}", HEX),
        ("curl -H 'Authorization: Bearer {}' /a", "plain"),
        ("Authorization: {}", HEX),
        ("curl -u admin:{} /a", "swordfish"),
        ("Cookie: {}\nHost: a", "session=abc; theme=dark"),
        ("mysql -u root -p{} app", "swordfish"),
        ("PGPASSWORD={} psql", "swordfish"),
        ("DB_PASS={} make", "$wordfish"),
        ("password={} ok", "fish(2x"),
        ("export STRIPE_SECRET={}", "swordfish"),
        ("SECRET={}", "swordfish"),
        ("TWILIO_AUTH={}", HEX),
        ('{{"password": {}, "user": "a"}}', '"two words"'),
        ('{{"apiKey": {}}}', '"swordfish"'),
        ('{{\\"client_secret\\": {}}}', '\\"swordfish1\\"'),
        ("aws_secret_access_key = {}", "abc/DEF+123"),
        ("X-Api-Key: {}", HEX),
        ("login --token {} --yes", HEX),
        ("login --password {} --yes", "swordfish"),
        ("the password is {} for now", "hunter2"),
        ("my API key is {} for now", HEX),
        ("- **Password:** {} for now", "`swordfish`"),
        ("- **Password**: {} for now", "swordfish"),
        ("**API key:** {} for now", f"`{HEX}`"),
        ("`client_secret`: {} for now", "swordfish1"),
        ("| Password | {} |", "hunter2"),
        ("password: str = {}", "'swordfish'"),
        ("const apiKey: string = {};", '"swordfish"'),
        ("stripe_key = '{}'", HEX),
        ("here is my key {} for now", HEX),
        ("ENV API_TOKEN {}", HEX),
        ('{{"auth": "{}"}}', made_up(20)),
        ('{{"user": "a", "pass": {}}}', '"swordfish"'),
        ("PASS={} ./run", "swordfish"),
        ("Server=db;Uid=sa;Pwd={}", "swordfish"),
        ("<password>{}</password>", "swordfish"),
        ("CREATE USER app WITH PASSWORD {};", "'swordfish'"),
        ("CREATE USER app IDENTIFIED BY {};", "'swordfish'"),
        ("define('DB_PASSWORD', {});", "'hunter2'"),
        ("- name: DB_PASSWORD\n  value: {}\n", "hunter2"),
        ("docker login -u me -p {} registry", "swordfish"),
        ("user: sa\npwd: {}", "swordfish"),
        ("gh secret set DEPLOY --body {}", '"swordfish"'),
        ("gh secret set DEPLOY -b{} --app actions", "swordfish"),
        ("postgres://{}@db:5432/app", "app:sword/fish"),
        ("redis-cli -h cache -a {} ping", "swordfish"),
    ],
)
def test_a_secret_goes_and_the_rest_stays(form, secret):
    assert redact(form.format(secret)) == form.format("[secret]")
    assert redact(form.format("[secret]")) == form.format("[secret]")


@pytest.mark.parametrize(
    "address", ["dev@example.com", "a.b+c@mail.example.co.uk", "zoë@bücher.example", "o'neil@example.org"]
)
def test_an_address_goes(address):
    assert redact(f"Write to <{address}>, or {address}.") == "Write to <[email]>, or [email]."


def test_an_address_in_a_query_goes():
    assert redact("/invite?to=a%2Bb%40example.com&role=1") == "/invite?to=[email]&role=1"


@pytest.mark.parametrize(
    "text",
    [
        "The password reset flow works, and the token is expired.",
        "The password is required. Want me to add a bearer token?",
        "SyntaxError: Unexpected token: punctuation",
        "max_tokens=4096, 12 passed, tests pass: 3",
        "password = read_password()",
        "token = os.environ['TOKEN']",
        "API_KEY=$API_KEY PASSWORD=${DB_PASSWORD}",
        "if password == expected:",
        "git@github.com:team/app.git react@18.2.0 icon@2x.png @types/node",
        "http://localhost:8080/users/@me",
        "commit " + made_up(40, "0123456789abcdef"),
        "0b8f2c1e-7d34-4c9a-9e55-2f6a1d0c7b41",
        "/Users/dev/Projects/Shop2024/src/components/CheckoutFormV2Container.tsx",
        "task-queue-worker-settings sk-learn-style-estimator-api npm_config_registry_fallback",
        "docker run -u 1000:1000 -p8080:80 app",
        "--- PASS: TestParse (0.00s) PWD=/srv/app",
        "pwd: ~/src/app, pwd: C:\\src, icon%402x.png, react%4018.2.0",
        "| Password | Required | fields = ['password', 'email']",
        "def login(password: str, token: str = None):",
        "sort_key = 'created_at_descending_v2', the key src/locales/en2/settings.json",
    ],
)
def test_ordinary_text_stays(text):
    assert redact(text) == text


PIECES = [
    "password",
    "token",
    "KEY",
    "=",
    ": ",
    " ",
    '"',
    "\\",
    "@",
    "://",
    "sk-",
    "a1B2",
    ".",
    "\n",
    "$",
    "é",
]


@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_a_key_and_an_address_go_whatever_surrounds_them(noise):
    key = "ghp_" + made_up(36)
    redacted = redact(f"{noise} {key} dev@example.com {noise}")
    assert key not in redacted
    assert "dev@example.com" not in redacted
