"""The `migrate` command."""

INTERRUPTED = 130


def main() -> int:
    """The entry point of the process."""
    from migrate.cli.isolation import prefer_own_code

    prefer_own_code()

    import gc
    import sys

    # An analysis is short and most objects live to its end: collecting, even at exit, frees little.
    if "runtime" not in sys.argv[1:2]:
        gc.disable()
        try:
            import fcntl  # noqa: F401
        except ImportError:
            print("error: migrate needs Linux or macOS. On Windows, use WSL.", file=sys.stderr)
            return 2
    try:
        from migrate.cli.app import run
    except KeyboardInterrupt:
        return INTERRUPTED
    status = run(sys.argv[1:])
    gc.freeze()
    return status
