"""The helpers for old flags and variables, in the notation of `codemods.aliases.templates`.

Each takes the old spelling, the new one, the version that drops it, and then what it works on.
"""

WARN = "_warn_renamed_input"
ENVIRONMENT = "_alias_env"
ARGPARSE = "_alias_flag"
CLICK = "_alias_click_flag"
TYPER = "_alias_typer_flag"
TYPER_RUN = "_alias_typer_run"
_SPELLINGS = "_flag_spellings"
_PARSER = "_alias_in_parser"

HELPERS = {
    WARN: """\
def _warn_renamed_input(old«: str», new«: str», remove_in«: str»)« -> None»:
    when = f" and will be removed in {remove_in}" if remove_in else ""
    message = f"{old} is deprecated{when}; use {new} instead"
    # Python hides a DeprecationWarning from the people who run a program.
    $warnings.warn(message, FutureWarning, stacklevel=3)""",
    ENVIRONMENT: '''\
def _alias_env(old«: str», new«: str», remove_in«: str», name«: $Any»=None)« -> $Any»:
    """The variable to read in place of `name`: `old`, if only that is set."""
    name = new if name is None else name
    if name != new or old not in $os.environ:
        return name
    _warn_renamed_input(old, new, remove_in)
    return new if new in $os.environ else old''',
    _SPELLINGS: '''\
def _flag_spellings(old«: str», new«: str», known«: $Any»)« -> $Any»:
    """The old spellings that a parser lacks, each with the new one."""
    pairs = [(old, new), (f"--no-{old[2:]}", f"--no-{new[2:]}")]
    return {k: v for k, v in pairs if v in known and k not in known}''',
    ARGPARSE: '''\
def _alias_flag(old«: str», new«: str», remove_in«: str», parser«: $Any»)« -> $Any»:
    """Have an argparse parser, or an action's, take an old flag too."""
    container = getattr(parser, "container", parser)
    known = getattr(container, "_option_string_actions", {})
    action«: $Any» = known.get(new)
    spellings = _flag_spellings(old, new, known)
    spellings = {k: v for k, v in spellings.items() if known[v] is action}
    if not spellings:
        return parser
    base«: $Any» = type(action)
    adds_up = base.__name__.startswith(("_Append", "_Count", "_Extend"))
    settled = [None]  # the last namespace that the new flag has filled

    def call(self«: $Any», *args«: $Any»)« -> None»:
        *given, flag = args
        if flag in spellings:
            _warn_renamed_input(flag, spellings[flag], remove_in)
        elif flag in spellings.values():
            settled[0] = given[1]
        if flag not in spellings or adds_up or settled[0] is not given[1]:
            base.__call__(self, *given, spellings.get(flag, flag))

    def assign(self«: $Any», name«: str», value«: $Any»)« -> None»:
        base.__setattr__(self, name, value)
        if name == "container":  # It joins a parser, also through parents=.
            value._option_string_actions.update(dict.fromkeys(spellings, self))

    members = {"__call__": call, "__setattr__": assign}
    action.__class__ = type(base.__name__, (base,), members)
    action.container = action.container
    return parser''',
    _PARSER: '''\
def _alias_in_parser(old«: str», new«: str», remove_in«: str», parser«: $Any»)« -> None»:
    """Have the parser of a click or typer command take an old flag too."""
    known = parser._long_opt
    settled = set()  # what the new flag has filled

    def add(old«: str», new«: str»)« -> None»:
        option = known[new]

        def take_new(value«: $Any», state«: $Any»)« -> None»:
            settled.add(option.dest)
            option.process(value, state)

        def take_old(value«: $Any», state«: $Any»)« -> None»:
            _warn_renamed_input(old, new, remove_in)
            if option.dest not in settled or "store" not in option.action:
                option.process(value, state)

        for flag, take in ((new, take_new), (old, take_old)):
            known[flag] = $copy.copy(option)
            known[flag].process = take

    for pair in _flag_spellings(old, new, known).items():
        add(*pair)''',
    CLICK: '''\
def _alias_click_flag(
    old«: str»,
    new«: str»,
    remove_in«: str»,
    declare«: $Any»=lambda function: function,
)« -> $Callable[[_Decorated], _Decorated]»:
    """Have the click option that is declared below take an old flag too."""

    def decorate(function«: $Any»)« -> $Any»:
        command = declare(function)
        declared = getattr(command, "params", None) or command.__click_params__
        option = declared[-1]
        add = option.add_to_parser

        def add_to_parser(parser«: $Any», ctx«: $Any»)« -> None»:
            add(parser, ctx)
            _alias_in_parser(old, new, remove_in, parser)

        option.add_to_parser = add_to_parser
        return command

    return decorate''',
    TYPER: '''\
def _alias_typer_flag(
    old«: str»,
    new«: str»,
    remove_in«: str»,
    app«: $Any»,
)« -> $Callable[[_Decorated], _Decorated]»:
    """Have the typer command that is declared below take an old flag too."""

    def decorate(function«: $Any»)« -> $Any»:
        found = [c for c in app.registered_commands if c.callback is function]
        info = found[-1] if found else app.registered_callback
        base = info.cls or app.info.cls or $sys.modules["typer.core"].TyperGroup

        def make_parser(self«: $Any», ctx«: $Any»)« -> $Any»:
            parser = base.make_parser(self, ctx)
            _alias_in_parser(old, new, remove_in, parser)
            return parser

        info.cls = type(base.__name__, (base,), {"make_parser": make_parser})
        return function

    return decorate''',
    TYPER_RUN: '''\
def _alias_typer_run(old«: str», new«: str», remove_in«: str», run«: $Any»)« -> $Any»:
    """Stand in for typer.run, and take an old flag too."""
    flags = [*getattr(run, "flags", ()), (old, new, remove_in)]

    def run_command(function«: $Any»)« -> None»:
        app = $sys.modules["typer"].Typer(add_completion=False)
        app.command()(function)
        for flag in flags:
            _alias_typer_flag(flag[0], flag[1], flag[2], app)(function)
        app()

    vars(run_command)["flags"] = flags
    return run_command''',
}
