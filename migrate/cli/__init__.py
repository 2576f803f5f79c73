"""The `migrate` command."""

INTERRUPTED = 130


def main() -> int:
    """The entry point of the process."""
    from migrate.cli.isolation import prefer_own_code

    prefer_own_code()

    import sys

    try:
        from migrate.cli.app import run
    except KeyboardInterrupt:
        return INTERRUPTED
    return run(sys.argv[1:])
