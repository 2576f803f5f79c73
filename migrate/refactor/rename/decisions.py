"""For each mention of an old name: the edit, or the reason why it stays."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache, cached_property, partial

from migrate.findings import Finding, Level, Place
from migrate.index.facts import Text, line_of
from migrate.index.symbols import MODULE_ITSELF, Occurrence
from migrate.infer import frameworks
from migrate.infer.frameworks.commands import COMMAND
from migrate.refactor.rename.examples import EXAMPLE, Examples, may_hold_examples
from migrate.refactor.rename.hints import EVERYWHERE, FORCE
from migrate.refactor.rename.mentions import Document, Mention
from migrate.refactor.rename.outside.derived import keeps_underscores
from migrate.refactor.rename.outside.other_files import OtherFiles, is_record
from migrate.refactor.rename.prose import Prose
from migrate.refactor.rename.request import Request
from migrate.refactor.rename.retired import Retired
from migrate.refactor.rename.select.selector import Selection, Skip
from migrate.refactor.rename.settlements import Settlements
from migrate.references.model import Model
from migrate.syntax.native import NATIVE
from migrate.workspace.provenance import HISTORY

_PATH_BEFORE = re.compile(r"(?<![\w./\\-])(?:\w+[.:])*\Z")
_PATH_AFTER = re.compile(r"(?:[.:]\w+)*")
_TYPE_COMMENT = re.compile(r"# *type: *(?!ignore| )[^#]*\Z")
# An address with an anchor, such as `api.html#pkg.old`, is as the renamed code's manual will be.
_LABEL = re.compile(r":(?:ref|numref|doc):`[^`]*\Z|^\s*\.\. (?:_[\w.-]*)?\Z|\w://[^\s#<>`)]*\Z")
# Code in other languages has dotted names of its own.
_FOREIGN_CODE = (".js", ".ts", ".tsx", ".jsx", ".java", ".go")
_WAYS_OUT = {
    "data": "--strings renames data too.",
    "other-file": EVERYWHERE,
    "file-name": (
        "To rename a module and its imports, name it as a symbol: `migrate rename pkg.old new`."
    ),
    "prose": "Change these by hand if they mean what was renamed.",
    "example": "Change these by hand if they mean what was renamed.",
    "undefined": "Check whether these are stale, or belong to data or to a library.",
    "shared": "Annotate the object there with its class, so that the two can be told apart.",
    "unreadable": FORCE,
}
_LEVELS: dict[str, Level] = {
    "example": "warning",
    "undefined": "warning",
    "shared": "warning",
    "unreadable": "error",
}
_SOFT_KEYWORDS = ("match", "case", "type", "metaclass")
_SILENT = Skip("", "")


@dataclass
class Decisions:
    edits: dict[Document, list[tuple[Mention, str]]] = field(
        default_factory=lambda: defaultdict(list)
    )
    staying: list[tuple[Document, Mention]] = field(default_factory=list)  # data, in any file
    findings: list[Finding] = field(default_factory=list)
    doubts: dict[tuple[Document, Mention], str] = field(default_factory=dict)  # what else it may be

    def other_lines(self) -> set[Place]:
        """Those that change in files which are not Python."""
        return {_line(d, m) for d, chosen in self.edits.items() if not d.source for m, _ in chosen}


class Decider:
    def __init__(
        self,
        model: Model,
        request: Request,
        selection: Selection,
        retired: Retired,
        settled: Settlements,
        others: OtherFiles,
    ) -> None:
        self._model, self._request = model, request
        self._entry, self._respell = request.entry, request.respell
        self._selection, self._retired, self._others = selection, retired, others
        self._settled, self._followed = settled, settled.followed | selection.keys
        self._prose = Prose(model, selection, by_symbol=request.by_symbol)
        self._texts: dict[str, list[Text]] = {}
        self._staying_phrases: set[str] = set()
        self._has_underscores = cache(partial(keeps_underscores, model, selection.renames))
        self._doubts: dict[tuple[Document, Mention], str] = {}
        self._examples: dict[Document, Examples] = {}

    def decide(self, documents: list[Document]) -> Decisions:
        decisions, met = Decisions(doubts=self._doubts), set()
        self._staying_phrases = (
            {
                _phrase(document, mention)
                for document in documents
                for mention in document.mentions
                if mention.where == "string"
                and not self._is_in_alias_warning(document, mention)
                and not self._is_docstring(document.path, mention.at)
            }
            if self._retired.aliases
            else set()
        )
        for document in documents:
            for mention in document.mentions:
                met.add((document.path, mention.at))
                decision = self._decision(document, mention)
                if isinstance(decision, Skip) and self._is_followed(document, mention, decision):
                    decision = self._respell(mention.name)
                if isinstance(decision, str):
                    decisions.edits[document].append(
                        (mention, self._spelled(document, mention, decision))
                    )
                elif decision.rule:
                    if (
                        decision.rule in ("data", "frozen", "other-file")
                        and mention.where != "code"
                    ):
                        decisions.staying.append((document, mention))
                    level, way_out = (
                        _LEVELS.get(decision.rule, "note"),
                        _WAYS_OUT.get(decision.rule, ""),
                    )
                    message = f"`{mention.name}` stays: {decision.reason}"
                    decisions.findings.append(
                        Finding(level, decision.rule, document.place(mention), message, way_out)
                    )
        decisions.findings += [
            self._unwritable(o) for o in self._selection.changing if (o.path, o.at) not in met
        ]
        return decisions

    def _decision(self, document: Document, mention: Mention) -> str | Skip:
        path, name = document.path, mention.name
        decision = self._selection.decisions.get((path, mention.at)) if mention.at else None
        if decision is not None:
            return decision
        if self._retired.holds(path, mention):
            return _SILENT
        if is_record(document, mention):
            return _SILENT
        if self._request.is_kept(name.replace("-", "_")):
            return Skip("kept", "--keep spares it")
        if self._respell(name) == name:  # a mangled spelling of something that stays
            return _SILENT
        if mention.where == "code":
            before, after = document.around(mention)
            is_syntax = after[:1] in "\"'" or before.endswith("!") or name in _SOFT_KEYWORDS
            return (
                _SILENT if is_syntax else Skip("unreadable", "what it refers to was not worked out")
            )
        if self._entry.everywhere and (stays := self._unless_everywhere(document, mention)):
            return stays
        if self._entry.strings and (stays := self._unless_claimed(document, mention)):
            return stays
        if mention.where == "other":
            return self._unless_example(document, mention, self._in_other_file(document, mention))
        if self._is_code_in_prose(document, mention):
            return self._respell(name)
        if mention.where != "string" or self._is_docstring(path, mention.at):
            return self._unless_example(document, mention, self._in_prose(document, mention))
        if self._is_file_name(document, mention):
            return Skip("file-name", "it is part of a file's name")
        if self._entry.strings:
            return self._respell(name)
        if self._is_in_alias_warning(document, mention):
            if _phrase(document, mention) in self._staying_phrases:
                return Skip("data", "another string has the same words, and may be matched with it")
            return self._respell(name)
        return Skip("data", "a flag" if mention.is_flag else "text in a string")

    def _spelled(self, document: Document, mention: Mention, new: str) -> str:
        """The words of a flag are joined by hyphens, unless the code joins them otherwise."""
        name = mention.name
        if name in self._commands and self._is_typed(document, mention):
            return new.replace("_", "-")
        if not (mention.is_flag and name.islower() and "_" in new) or "_" in name:
            return new
        return (
            new if "-" not in name and self._has_underscores(f"--{name}") else new.replace("_", "-")
        )

    def _is_typed(self, document: Document, mention: Mention) -> bool:
        """Whether a word stands alone on a command line, or is a whole string."""
        before, after = document.around(mention)
        is_alone = before[-1:] in " '\"" and after[:1] in " '\"`" and not before.endswith("import ")
        return is_alone and (document.path, mention.at) not in self._selection.decisions

    def _unless_everywhere(self, document: Document, mention: Mention) -> Skip | None:
        """Text that even `--everywhere` leaves, in a file of any kind."""
        if kind := self._others.frozen(document.path):
            return Skip("frozen", f"the file is {kind}")
        if reason := self._others.outside_name(document.around(mention)[0], mention.name):
            return Skip("external", reason)
        if mention.where == "other" and self._settled.spares(_line(document, mention)):
            return Skip("kept", "--leave spares it")
        return None

    def _unless_claimed(self, document: Document, mention: Mention) -> Skip | None:
        """One that is in doubt changes, which is a refusal until it is settled."""
        if self._moves_files and not mention.is_flag:
            return None
        if (claim := self._others.claims.on(document, mention)) is None:
            return None
        if claim.is_sure:
            return Skip("external", f"it is {claim.what}")
        if _line(document, mention) in self._settled.left:
            return Skip("kept", "--leave spares it")
        self._doubts[document, mention] = claim.what
        return None

    def _is_followed(self, document: Document, mention: Mention, skip: Skip) -> bool:
        """Whether `--follow` has said that this data means the renamed name."""
        if not self._followed or skip.rule not in ("data", "other-file", "undefined"):
            return False
        return _line(document, mention) in self._followed

    def _is_code_in_prose(self, document: Document, mention: Mention) -> bool:
        """A type comment, or a document's doctest, that uses a renamed name of a module."""
        name, before = mention.name, document.around(mention)[0]
        if mention.where == "comment" and _TYPE_COMMENT.search(before):
            symbols = self._model.names.member(document.path, name).symbols
            return not before.endswith(".") and not symbols.isdisjoint(self._selection.renames)
        if mention.where != "document" or not EXAMPLE.match(before) or before.endswith("."):
            return False
        imports = re.finditer(rf">>> from ([\w.]+) import .*\b{name}\b(?! as)", document.text.text)
        modules = (m for i in imports for m in self._model.modules.resolve(document.path, i[1]))
        found = (self._model.names.member(module, name).symbols for module in modules)
        return self._entry.prose and any(self._selection.renames.keys() & some for some in found)

    def _unless_example(
        self, document: Document, mention: Mention, decision: str | Skip
    ) -> str | Skip:
        """A document's `>>>` lines may run as tests, so what would stay there is resolved."""
        if isinstance(decision, str) or decision.rule not in ("prose", "other-file"):
            return decision
        is_code = mention.where in ("document", "other") and EXAMPLE.match(
            document.around(mention)[0]
        )
        if not is_code or HISTORY.search(document.path) or not self._prose.is_renamed(mention.name):
            return decision
        if may_hold_examples(document.path) and self._entry.prose:
            if document not in self._examples:
                lines = re.split(r"\r\n?|\n", document.text.text)
                self._examples[document] = Examples(self._model, lines)
            place = document.place(mention)
            targets = self._examples[document].targets(mention.name)
            target = targets.get((place.line, place.column - 1))
            if target and target.symbols and not (target.is_doubtful or target.outside):
                if target.symbols <= self._selection.renames.keys():
                    return self._respell(mention.name)
                if target.symbols.isdisjoint(self._selection.renames):
                    return Skip("namesake", "another definition of this name")
        return Skip("example", "what it means in this example was not worked out")

    def _in_prose(self, document: Document, mention: Mention) -> str | Skip:
        if not self._entry.prose:
            return Skip("prose", "--no-prose leaves it")
        if HISTORY.search(document.path) and mention.where == "document":
            return Skip("prose", "a changelog tells of the names as they were")
        if _LABEL.search(document.around(mention)[0]) and not self._is_title(document, mention):
            return Skip("prose", "it is part of a label or an address")
        if (named := self._by_dotted_path(document, mention)) is not None:
            return named
        if self._is_file_name(document, mention):
            return Skip("file-name", "it is part of a file's name")
        if not mention.is_flag and self._prose.follows(document, mention):
            return self._respell(mention.name)
        if self._entry.everywhere and self._prose.may_be_data(document, mention):
            return self._respell(mention.name)
        if self._entry.strings and (mention.is_flag or self._prose.is_only_data(mention.name)):
            return self._respell(mention.name)
        return Skip("prose", "it does not clearly mean something that was renamed")

    @staticmethod
    def _is_title(document: Document, mention: Mention) -> bool:
        """Whether it stands before the `<label>` of a role."""
        return bool(re.match(r"[^`<>]*<[^`]*>`", document.around(mention)[1]))

    def _in_other_file(self, document: Document, mention: Mention) -> str | Skip:
        if not document.path.endswith((*_FOREIGN_CODE, *NATIVE)) and document.source is None:
            if (named := self._by_dotted_path(document, mention)) is not None:
                return named
            before, after = document.around(mention)
            used = frameworks.template_target(
                self._model, document.path, before, mention.name, after
            )
            for symbol in used.symbols & self._selection.renames.keys():
                return self._selection.renames[symbol]
        if not self._entry.everywhere:
            return Skip("other-file", "it is neither Python nor prose")
        if not self._entry.prose and self._others.is_comment(document, mention):
            return Skip("prose", "--no-prose leaves it")
        return self._others.reason_to_stay(document, mention) or self._respell(mention.name)

    def _by_dotted_path(self, document: Document, mention: Mention) -> str | Skip | None:
        """Entry points, paths in settings and qualified names in prose follow what they name."""
        before, after = document.around(mention)
        head, tail = _PATH_BEFORE.search(before), _PATH_AFTER.match(after)
        if head is None or tail is None or not (head[0] or tail[0]):
            return None
        path = f"{head[0]}{mention.name}{tail[0]}"
        for offset, target in self._model.strings.dotted(document.path, path):
            if offset == len(head[0]) and target.symbols and not target.is_doubtful:
                renamed = [
                    self._selection.renames[s]
                    for s in target.symbols
                    if s in self._selection.renames
                ]
                if renamed:
                    return renamed[0]
                if any(map(self._model.exists, target.symbols)):
                    is_module = any(symbol.scope == MODULE_ITSELF for symbol in target.symbols)
                    return Skip(
                        "file-name" if is_module else "namesake", f"`{path}` is not renamed"
                    )
        return None

    def _is_file_name(self, document: Document, mention: Mention) -> bool:
        return not self._moves_files and self._others.is_file_name(document, mention)

    @cached_property
    def _commands(self) -> set[str]:
        """Those of one word. click and typer join more words by hyphens."""
        changing = self._selection.changing
        return {o.name for o in changing if o.target.outside == COMMAND and o.name.isalnum()}

    @cached_property
    def _moves_files(self) -> bool:
        return any(symbol.scope == MODULE_ITSELF for symbol in self._selection.renames)

    def _is_docstring(self, path: str, at: int) -> bool:
        if path not in self._texts:
            file = self._model.files[path]
            # docopt makes a module's command line of its docstring.
            is_usage = any("docopt" in entry.module for entry in file.facts.imports)
            texts = (file.exprs[i] for i in file.facts.texts if not is_usage or file.scope_of(i))
            self._texts[path] = [t for t in texts if type(t) is Text and t.role == "docstring"]
        return any(text.at <= at < text.end for text in self._texts[path])

    def _is_in_alias_warning(self, document: Document, mention: Mention) -> bool:
        """A hand-written alias tells its callers which name to use, and must go on being right."""
        return self._prose.is_renamed(mention.name) and any(
            alias.path == document.path
            and alias.new == mention.name
            and alias.covers(line_of(mention.at))
            for alias in self._retired.aliases
        )

    def _unwritable(self, one: Occurrence) -> Finding:
        return Finding(
            "error",
            "unwritable",
            self._model.place(one.path, one.at),
            f"this refers to `{one.name}`, but escapes or joined pieces hide the name's letters",
            f"Write the name out plainly. {FORCE}",
        )


def _line(document: Document, mention: Mention) -> Place:
    return Place(document.path, document.place(mention).line)


def _phrase(document: Document, mention: Mention) -> str:
    """A name in a sentence, with the word before it."""
    return " ".join([*re.findall(r"\w+", document.around(mention)[0])[-1:], mention.name])
