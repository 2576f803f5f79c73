"""The `migrate` command."""


def main() -> int:
    """The entry point of the process."""
    from migrate.cli.isolation import prefer_own_code

    prefer_own_code()

    import sys

    from migrate.cli.app import run

    return run(sys.argv[1:])
