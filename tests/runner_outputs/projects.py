"""The tiny projects, and the commands run in them.

A case's name starts with what its output shows: `pass`, `fail`, or `unclear` for a run that checked
nothing, was interrupted or printed no result.
"""

NOISE = "ERROR upload: 3 failed, 2 errors"  # what a passing test may log

SCRIPT_TESTS = {
    "package.json": "{}",
    "good.test.js": "it('adds', () => {});\nit('subtracts', () => {});\nit.skip('divides', () => {});\n",
    "bad.test.js": "it('adds', () => {});\nit('rounds', () => { throw new Error('off by one'); });\n",
    "noisy.test.js": f"it('reports 2 errors', () => {{ console.log('{NOISE}'); }});\n",
    "skipped.test.js": "it.skip('divides', () => {});\n",
    "broken.test.js": "it('adds', () => {\n",
    "stray.test.js": "it('leaks', async () => { Promise.reject(new Error('stray'));\n"
    "  await new Promise((done) => setTimeout(done, 50)); });\n",
}
UNITTEST = "import os, signal, unittest\nclass Sums(unittest.TestCase):\n"
GO_TEST = 'package sums\nimport "testing"\n'
CRATE = '[package]\nname = "{}"\nversion = "0.1.0"\nedition = "2021"\n'

FILES = {
    "pytest": {
        "test_good.py": "import pytest\ndef test_adds(): pass\ndef test_subtracts(): pass\n"
        "@pytest.mark.xfail\ndef test_divides(): assert 0\n",
        "test_bad.py": "def test_adds(): pass\ndef test_rounds(): assert round(2.5) == 3\n",
        "test_noisy.py": f"import traceback\ndef test_logs():\n    print('\\n{NOISE}')\n"
        "    try: 1 / 0\n    except ZeroDivisionError: traceback.print_exc()\n",
        "test_skipped.py": "import pytest\n@pytest.mark.skip\ndef test_divides(): pass\n",
        "test_broken.py": "import missing_module\n",
        "test_halts.py": "def test_adds(): pass\ndef test_halts(): raise KeyboardInterrupt\n",
        "test_exits.py": "import pytest\ndef test_adds(): pass\n"
        "def test_exits(): pytest.exit('no database')\n",
        "test_dies.py": "import os\ndef test_adds(): pass\ndef test_dies(): os._exit(9)\n",
        "test_nothing.py": "",
    },
    "unittest": {
        "good.py": UNITTEST + "    def test_adds(self): pass\n    @unittest.skip('later')\n"
        "    def test_divides(self): pass\n",
        "bad.py": UNITTEST + "    def test_adds(self): pass\n    def test_rounds(self): self.fail()\n",
        "noisy.py": UNITTEST + f"    def test_logs(self): print('\\n{NOISE}')\n",
        "skipped.py": UNITTEST + "    @unittest.skip('later')\n    def test_divides(self): pass\n",
        "expected.py": UNITTEST + "    def test_adds(self): pass\n    @unittest.expectedFailure\n"
        "    def test_rounds(self): self.fail()\n",
        "nothing.py": "",
    },
    "jest": SCRIPT_TESTS,
    "vitest": SCRIPT_TESTS,
    "mocha": SCRIPT_TESTS,
    "go": {
        "go.mod": "module example.com/sums\ngo 1.21\n",
        "good/a_test.go": GO_TEST + "func TestAdds(t *testing.T) {}\n",
        "bad/a_test.go": GO_TEST + 'func TestRounds(t *testing.T) { t.Error("off by one") }\n',
        "noisy/a_test.go": GO_TEST + f'func TestLogs(t *testing.T) {{ t.Log("{NOISE}") }}\n',
        "skipped/a_test.go": GO_TEST + "func TestDivides(t *testing.T) { t.Skip() }\n",
        "broken/a_test.go": GO_TEST + "func TestAdds(t *testing.T) { missing() }\n",
        "nothing/a.go": "package sums\n",
    },
    "cargo": {
        "Cargo.toml": '[workspace]\nresolver = "2"\nmembers = ["good", "bad", "broken", "nothing", "dies"]\n',
        **{f"{name}/Cargo.toml": CRATE.format(name) for name in ("good", "bad", "broken", "nothing", "dies")},
        "good/src/lib.rs": f'#[test] fn adds() {{ println!("{NOISE}") }}\n'
        "#[test] #[ignore] fn divides() {{}}\n",
        "bad/src/lib.rs": "#[test] fn adds() {}\n#[test] fn rounds() { assert_eq!(2, 3) }\n",
        "broken/src/lib.rs": 'pub fn adds() -> u8 { "two" }\n',
        "nothing/src/lib.rs": "",
        "dies/src/lib.rs": "#[test] fn adds() {}\n",
        "dies/tests/dies.rs": "#[test] fn dies() { std::process::abort() }\n",
    },
    "tsc": {"good.ts": "export const sum: number = 2;\n", "bad.ts": "export const sum: number = 'two';\n"},
    "mypy": {"good.py": "total: int = 2\n", "bad.py": "total: int = 'two'\n", "nothing/notes.txt": ""},
    "ruff": {
        "good.py": "total = 2\n",
        "bad.py": "import os\ntotal=2\n",
        "fixable.py": "import os\n",
        "nothing/notes.txt": "",
    },
    "eslint": {
        "eslint.config.js": "module.exports = [{rules: {'no-undef': 'error', 'no-var': 'warn'}}];\n",
        "good.js": "export const sum = 2;\n",
        "bad.js": "missing();\n",
        "warned.js": "export var sum = 2;\n",
    },
}


def script_cases(runner, colour):
    return {
        "pass": f"{runner} good.test.js",
        "pass coloured": f"{colour} good.test.js",
        "pass logging errors": f"{runner} noisy.test.js",
        "fail": f"{runner} bad.test.js",
        "fail coloured": f"{colour} bad.test.js",
        "unclear skipped": f"{runner} skipped.test.js",
        "unclear no tests": f"{runner} nothing.test.js",
    }


CASES = {
    "pytest": {
        "pass": "pytest test_good.py",
        "pass quiet": "pytest -q test_good.py",
        "pass coloured": "pytest --color=yes -v test_good.py",
        "pass logging errors": "pytest -s test_noisy.py",
        "fail": "pytest test_bad.py",
        "fail quiet": "pytest -q test_bad.py",
        "fail coloured": "pytest --color=yes test_bad.py",
        "fail collecting": "pytest test_broken.py",
        "unclear no tests": "pytest test_nothing.py",
        "unclear deselected": "pytest -q -k nothing test_good.py",
        "unclear skipped": "pytest test_skipped.py",
        "unclear only collected": "pytest --collect-only test_good.py",
        "unclear interrupted": "pytest -q test_halts.py",
        "unclear exited": "pytest test_exits.py",
        "unclear killed": "pytest test_dies.py",
    },
    "unittest": {
        "pass": "python -m unittest good",
        "pass verbose": "python -m unittest -v good",
        "pass expected failure": "python -m unittest expected",
        "pass logging errors": "python -m unittest noisy",
        "fail": "python -m unittest bad",
        "fail importing": "python -m unittest missing",
        "unclear skipped": "python -m unittest skipped",
        "unclear no tests": "python -m unittest nothing",
    },
    "jest": {
        **script_cases("jest -i", "jest -i --colors"),
        "fail parsing": "jest -i good.test.js broken.test.js",
        "fail coverage": "jest -i good.test.js --coverage --collectCoverageFrom=bad.test.js "
        '--coverageThreshold=\'{"./missing.js":{"lines":90}}\'',
    },
    "vitest": {
        **script_cases("NO_COLOR=1 vitest run --globals", "FORCE_COLOR=1 vitest run --globals"),
        "fail parsing": "vitest run --globals good.test.js broken.test.js",
        "fail stray rejection": "vitest run --globals stray.test.js",
    },
    "mocha": script_cases("mocha", "mocha --color"),
    "go": {
        "pass": "go test ./good ./nothing",
        "pass cached": "go test ./good",
        "pass verbose": "go test -v ./good ./skipped",
        "pass logging errors": "go test -v ./noisy",
        "pass json": "go test -json ./good",
        "fail": "go test ./good ./bad",
        "fail verbose": "go test -v ./bad",
        "fail json": "go test -json ./good ./bad",
        "fail building": "go test ./good ./broken",
        "unclear skipped": "go test -v ./skipped",
        "unclear no tests": "go test ./nothing",
        "unclear deselected": "go test -run Nothing ./good",
    },
    "cargo": {
        "pass": "cargo test -p good",
        "pass quiet": "cargo test -q -p good",
        "pass coloured": "cargo test --color always -p good -- --color always",
        "pass logging errors": "cargo test -p good -- --nocapture",
        "pass check": "cargo check -p good",
        "fail": "cargo test -p bad",
        "fail coloured": "cargo test --color always -p bad -- --color always",
        "fail building": "cargo build -p broken",
        "fail aborted": "cargo test -p dies",
        "unclear skipped": "cargo test -p good divides",
        "unclear no tests": "cargo test -p nothing",
        "unclear only built": "cargo test -p good --no-run",
    },
    "tsc": {
        "unclear silent": "tsc --noEmit good.ts",
        "fail": "tsc --noEmit bad.ts",
        "fail coloured": "tsc --noEmit --pretty bad.ts",
    },
    "mypy": {
        "pass": "mypy good.py",
        "pass coloured": "TERM=xterm MYPY_FORCE_COLOR=1 mypy good.py",
        "fail": "mypy bad.py",
        "fail coloured": "TERM=xterm MYPY_FORCE_COLOR=1 mypy bad.py",
        "unclear no files": "mypy nothing",
    },
    "ruff": {
        "pass": "ruff check good.py",
        "pass fixed": "ruff check --fix fixable.py",
        "pass format": "ruff format --check good.py",
        "fail": "ruff check bad.py",
        "fail coloured": "FORCE_COLOR=1 ruff check bad.py",
        "fail format": "ruff format --check bad.py good.py",
        "unclear no files": "ruff check nothing",
    },
    "eslint": {
        "unclear silent": "eslint good.js",
        "pass with warnings": "eslint warned.js",
        "fail": "eslint bad.js",
        "fail coloured": "eslint --color bad.js",
        "fail too many warnings": "eslint --max-warnings 0 warned.js",
        "unclear no files": "eslint nothing",
    },
}
