"""The `realstop` program."""

import sys


def main() -> None:
    # The hook bypasses click, which is slow to import and exits 2 on a usage error.
    if sys.argv[1:2] == ["hook"] and "--help" not in sys.argv:
        from realstop import hook

        hook.main(sys.argv[2:])
        return

    from realstop.cli import cli

    cli(prog_name="realstop")


if __name__ == "__main__":
    main()
