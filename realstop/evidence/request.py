"""What the owner's words call for."""

from collections.abc import Callable
from functools import cached_property

from realstop.evidence.phrases import Phrase, plain, sentences, stems, without_code_blocks
from realstop.stop import Stop

SHORT_REQUEST = 120
# A longer request is mostly a pasted document or a command's expanded body.
TYPED_REQUEST = 700

WORK_VERBS = (
    "(?:add|fix|implement|write|create|update|change|make|remove|delete|rename|refactor|move|run|re-?run|build|"
    "install|set|apply|migrate|convert|replace|bump|upgrade|wire|port|finish|complete|commit|push|deploy|merge|"
    "publish|release|send|clean|split|extract|generate|regenerate|rebuild|restart|resolve|address|patch|edit|"
    "document|test|switch|enable|disable|configure|revert|rebase|rework|rewrite|handle|drop|swap|get|put|do|"
    "open|cover|hook|translate|export|import|backfill|ship|tag|rotate|execute|start|use|go|"
    "pick up|work on|close|improve|redo|bring|show|keep going|continue|proceed)"
)
_CLAUSE_START = r"(?:^|[.,;:!?] +|\b(?:and|but|then|now|also|please|pls|just|so|ok|okay) )"

_ORDER = Phrase(
    rf"(?:let's |lets |(?:can|could|would) (?:you|we) (?:please |also |just )?|"
    r"(?:want|need|like) (?:you )?to |we (?:should|must) |\d[.)] |- )?"
    rf"{WORK_VERBS}\b(?! (?:you|we|i|is|are|was)\b)",
    r"(?:let'?s|we (?:should|need to|have to)|i (?:want|need) you to) (?!discuss|think|talk|plan|"
    r"brainstorm|see|say|look|review)\w",
    start=r"(?:^|[.,;:!?] +|\b(?:and|then|now|also|please|pls|just|so|ok|okay|maybe|think) )",
)
_SLASH_COMMAND = Phrase(
    r"[a-z][\w:-]+(?=[.,!]?(?:\s|$))",
    start=r"(?:^|(?<!\bthe)(?<!\bto)(?<!\bon)(?<!\ba)(?<!\bin)(?<!\bget)(?<!\bpost)(?<!\bas) )/",
)
_CHANGE = Phrase(
    r"(?:fix|implement|add|update|change|remove|rename|refactor|rework|rewrite|replace|make|write|apply|"
    r"address|move|create|build|improve)\b"
)
_GO_AHEAD = Phrase(
    r"(?:y|yes|yep|yeah|yup|ok|okay|sure|go|continue|proceed|do it|do that|do them|approved?|lgtm|agreed?|"
    r"sounds good|looks good|good|please|carry on|keep going|let'?s (?:do|go)|option \w|[a-d1-9]|both|all)\b",
    start=r"\A\W*",
)
_FAULT = Phrase(
    r"(?:not|n't|no longer) work",
    r"(?:broken|bug|crash\w*|fail\w*|error|exception|traceback|regression|wrong|still)\b",
)
_QUESTION = Phrase(
    r"(?:why|what|how|where|which|when|who|is|are|does|did|was|should|do (?:we|you|i)|explain|any)\b",
    start=r"(?:\A|[.,!?\n] *)(?:(?:so|ok|and|but|also|hmm)\W+)?",
)
_WORDS_ONLY = Phrase(
    r"(?:plan|review|explain|discuss|brainstorm|propose|suggest|analy[sz]e|investigate|research|audit|"
    r"compare|"
    r"summari[sz]e|outline|thoughts|opinion|options|recommend\w*|wdyt|evaluate|assess|diagnose|estimate)\b",
    r"what do you think",
)
_INSTRUCTIONS = Phrase(
    r"how (?:do|can|would|should) (?:i|we)\b",
    r"(?:tell|show) me (?:how|what|the)",
    r"(?:give|send|write|get) me (?:the|a|an|some) (?:\w+ ){0,2}(?:commands?|steps|instructions|"
    r"one-liner|snippet)",
    r"(?:what|which)(?:'s| is)? (?:the )?(?:\w+ )?command",
    r"i(?:'ll| will| want to) (?:\w+ ){1,4}myself",
    r"i(?:'ll| will) (?:run|do|handle|apply|paste|take care)",
    r"walk me through",
)
# Two negatives: "don't go on without asking" is the opposite of "go on without asking".
_NOT_UNASKED = Phrase(
    r"(?:don'?t|do not|never|nothing|not allowed|you (?:can|should|may|must) ?(?:not|n?'t)|mustn't|avoid|"
    r"no \w+s(?= without))\b"
    r"(?! (?:ask|wait|hesitate|need|have to|(?:stop|pause)(?:\W* (?:and|until|just)\b|,)))"
    r"(?:(?!\. |, (?:just|and|then|but)\b)[^;:\n]){0,80}\b(?:without|with no) (?:\w+ )?"
    r"(?:ask|check(?:ing)? (?:in|with|back)|confirm|sign-?off|approval|permission|waiting for (?:me|my))"
)
_KEEP_GOING = Phrase(
    r"(?:stop|quit) (?:asking|stopping|checking|waiting)",
    r"(?:don'?t|do not|never|no need to|needn't|without|not need to|don'?t need to|don'?t have to) "
    r"(?:(?:stop|paus)(?!\w* (?:the|my|our|any|that|this|those|these) (?!work\b|task|loop|time))|"
    r"ask(?! the)|wait(?! on| for (?!m[ey]))|check(?:ing)? (?:in|with|back)|confirm)",
    r"(?:only (?:stop|pause)|(?:stop|pause) only)",
    r"no (?:sign-?off|approval|confirmation)",
)
_STOP = Phrase(
    r"(?:stop|pause|halt|hold on|hold off|hold it)(?: *(?:[.!,;:—-]|$)| (?:here|there|now|for now|"
    r"for (?:the|to)\w*|"
    r"after|once|when|until|before|at that|(?:in )?between|and (?:wait|let|tell|show|report|summar)|work|"
    r"what you|everything|right)\b)",
    r"wait(?: *[.!]* *\Z| (?:for (?:me|my|us|our)|(?:until|till) (?:i|we))\b)",
    start=_CLAUSE_START,
)
_CALLS_IT_OFF = Phrase(r"(?:no|cancel|never ?mind|leave as is)\W*\Z", start=r"\A\W*")
_ENOUGH = Phrase(
    # A sentence that holds a word to stop and nothing that it could be about.
    r"^(?:(?:no|ok|okay|hey|please|pls|just|that's)\W+)*(?:stop|halt|abort|cancel|enough|wait)"
    r"(?:\W+(?:stop|wait|it|that|this|all|everything|now|please|pls|already|immediately))*\W*$",
    r"(?<!should )(?<!will )(?<!to )(?:touch|do|change) nothing",
    r"^(?:don'?t|do not) do anything (?:else|more|further)\W*$",
    r"nothing (?:else|more) (?:today|for now)",
    r"then we'll see",
    r"(?:that's|thats|that is) (?:enough|all|it) for",
    r"(?:let'?s|you can|we can|please) (?:stop|pause|call it (?:a day|a night|here))(?! (?:us|the|\w+ing\b))",
    r"(?:don'?t|do not) (?:\w+ or )?(?:change|touch|edit|modify|implement|write|fix|do|apply|start|make|run) "
    r"(?:anything(?! (?:in|under|outside|that|else))|any (?:code|changes|edits)|(?:\w+ ){0,3}yet)",
    r"no (?:code )?(?:changes|edits)(?: yet| for now| please|[.,]|$)",
    r"^(?:(?:no|ok|just|please)\W+)*leave (?:it|them|that|the rest)(?: (?:blocked|as|alone|there|for|"
    r"be)\b|\.|$)",
    r"one (?:step |file |phase |task |change |item )?at a time",
)
_TAKES_BACK = Phrase(
    r"(?:actually|on second thoughts?|(?:scratch|forget) that|never ?mind)\b", start=r"\A\W*"
)
_RESUMES = Phrase(r"(?:ok|okay)\b", start=r"\A\W*")
BARE_STOP_WORDS = 2  # "Hold on." names no condition, so a plain "OK, keep going" ends it
# Words of a stop or a sign-off that the owner names only to turn down. They lift no other.
_UNWANTED = Phrase(
    r"(?:instead of|rather than) (?:\w+ing (?:them |it )?)?one at a time",
    r"(?:no need|don'?t (?:need|have)) to (?:show|tell) (?:me|us)\b",
)
SIGN_OFF = Phrase(
    r"(?:wait|pause|stop) (?:\w+ ){0,2}for (?:my|our|the user's|user|human|explicit|a) (?:\w+ )?"
    r"(?:sign|approv|ok|go\b|review|confirm|feedback)",
    r"(?:ask|check with|check in with|confirm with|show|tell|ping|run it by|come back to|"
    r"get back to) (?:me|us)\b[^.\n]{0,60}\b(?:before|first|between|after each)",
    r"(?:ask|confirm|check in) (?:first|before)",
    r"(?:after|once) i(?:'ve| have)? (?:approve|review|sign|ok|confirm)",
    r"i (?:must|have to) (?:approve|ok|okay|sign|review)",
    r"before\b[^.\n]{0,60}\b(?:(?:ask|check with|confirm with|show) me|let me (?:see|review|look|approve))",
    r"(?:let me|i want to|i wanna|i'd like to|i need to|i'll|so i can) "
    r"(?:choose|decide|pick|review|approve|see|look|check|sign|read|have a|test|try|eyeball)"
    r"\b[^.\n]{0,50}\b(?:before|first)",
    r"(?:until|unless) (?:i|we)(?:'ve)? (?:say|approve|confirm|sign|give|review|ok|tell)",
    r"(?:ask|await|get|needs?|requires?|without|for) my (?:explicit |final |review and )?"
    r"(?:sign-?off|approval|ok|go-ahead|confirmation|say)",
    r"(?:propose|present (?:it|them|the|your|an?))\b[^.\n]{0,40}\b(?:first\b|before (?:you|we|\w+ing)\b)",
)


_WORKFLOW_SIGN_OFF = Phrase(
    r"(?<!not )(?<!n't )(?:wait for|get|ask for|only after) (?:(?:the|user|user's|their|explicit|"
    r"human) )*(?:approv|confirmation|sign-?off)",
)


def _says_keep_going(text: str) -> bool:
    return _KEEP_GOING(text) and _KEEP_GOING(_NOT_UNASKED.regex.sub("_", text.lower()))


def _takes_back(line: str, stop: str) -> bool:
    """A later "don't ask" may be about something else."""
    resumes = _RESUMES(line) and len(stop.split()) <= BARE_STOP_WORDS
    return (resumes or _TAKES_BACK(line)) and " about " not in line


class Request:
    def __init__(self, stop: Stop) -> None:
        self._stop = stop
        self.text = plain(stop.request).strip()
        # Past its first paragraph a long request is rarely the owner's own, but its end may be.
        prose = without_code_blocks(self.text)
        paragraphs = prose.split("\n\n")
        self.typed = (
            prose if len(prose) <= TYPED_REQUEST else f"{paragraphs[0][:400]}\n{paragraphs[-1][-300:]}"
        )

    @cached_property
    def commands(self) -> list[str]:
        """The slash commands that the request invokes, which bring a workflow of their own."""
        return _SLASH_COMMAND.regex.findall(self.typed.lower()) if "/" in self.typed else []

    @property
    def is_command(self) -> bool:
        return bool(self.commands)

    @cached_property
    def is_go_ahead(self) -> bool:
        return len(self.text) <= SHORT_REQUEST and "?" not in self.text and _GO_AHEAD(self.text)

    @cached_property
    def gives_order(self) -> bool:
        return _ORDER(self.typed)

    @cached_property
    def wants_change(self) -> bool:
        return _CHANGE(self.typed) and not self.asks_question

    @cached_property
    def reports_fault(self) -> bool:
        return _FAULT(self.typed)

    @cached_property
    def asks_question(self) -> bool:
        return "?" in self.typed and _QUESTION(self.typed)

    @cached_property
    def wants_words_only(self) -> bool:
        return _WORDS_ONLY(self.typed.replace("_", " "))

    @cached_property
    def wants_instructions(self) -> bool:
        return _INSTRUCTIONS(self.typed)

    @cached_property
    def says_keep_going(self) -> bool:
        return _says_keep_going(self.typed)

    @cached_property
    def wants_work(self) -> bool:
        if self.wants_instructions or self.asks_question:
            return False
        return self.is_go_ahead or self.gives_order

    @cached_property
    def stop_word(self) -> str:
        """The sentence in which the owner said to stop, unless a later one takes it back."""
        if _CALLS_IT_OFF(self.text):
            return self.text
        said = self._standing(lambda line: _STOP(line) or _ENOUGH(line))
        return said[-1] if said else ""

    @cached_property
    def sign_offs(self) -> list[str]:
        """The sentences in which the owner asked to be consulted."""
        if self.is_command and not self.says_keep_going and (found := _WORKFLOW_SIGN_OFF.search(self.text)):
            return [found[0]]
        return self._standing(lambda line: SIGN_OFF(line) or _NOT_UNASKED(line))

    def _standing(self, says: Callable[[str], bool]) -> list[str]:
        found: list[str] = []
        for line in sentences(self.typed):
            meant = _UNWANTED.regex.sub("_", line.lower())
            goes_on = _says_keep_going(line)
            if says(_KEEP_GOING.regex.sub("_", meant) if goes_on else meant):
                found.append(line)
            elif found and goes_on and _takes_back(line, found[-1]):
                found.clear()
        return found

    @cached_property
    def in_context(self) -> str:
        """The request, with what a short go-ahead refers to."""
        if not self.is_go_ahead:
            return self.text
        earlier = self._stop.earlier_requests[-1:]
        return plain("\n".join([*earlier, self._stop.previous_reply[-400:], self.text]))

    @cached_property
    def stems(self) -> set[str]:
        return stems(self.in_context)

    @cached_property
    def ordered_stems(self) -> set[str]:
        """The request's words, less those that it rules out or keeps for the owner."""
        return stems(_RULED_OUT.regex.sub(" ", self.text.lower()))

    @cached_property
    def limits_scope(self) -> bool:
        return _RULED_OUT(self.typed) or _ONLY(self.typed)

    @cached_property
    def named_files(self) -> list[str]:
        return [name.rsplit("/", 1)[-1] for name in _FILE_NAME.regex.findall(self.typed.lower())]


_RULED_OUT = Phrase(
    r"(?:don'?t|do not|no|never|not|skip|ignore|leave|without|except|i'll|i will)\b(?! (?:stop|ask|"
    r"forget|work))[^.;\n]*"
)
_ONLY = Phrase(r"(?:only|just the|for now|for today|myself|out of scope|later|to start with)\b")
_FILE_NAME = Phrase(
    r"[\w/-]{2,80}\.(?:py|tsx?|jsx?|go|rs|rb|java|kt|cs|cpp|[ch]|md|json|ya?ml|toml|sql|sh|css|html|"
    r"txt|csv)\b",
    r"readme|changelog|dockerfile|makefile",
)
