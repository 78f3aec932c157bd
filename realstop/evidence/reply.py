"""How the reply ends. Each cue is the sentence that shows it, or an empty string."""

from functools import cached_property

from realstop.evidence.phrases import Phrase, plain, sentences, without_code_blocks

CLOSING_CHARACTERS = 600

OFFER = Phrase(
    r"(?:want|like|need|prefer|ready for) (?:me|us) to\b",
    r"(?:shall|should|may|can) (?:i|we)\b[^\n]*[?:]",
    r"(?:ok|okay|good|ready|safe|fine|alright|all right) (?:to|if i)\b[^\n]*\?",
    r"(?:if you(?:'d| would)? (?:want|like|prefer|wish)|if (?:that's |it's )?(?:useful|helpful|"
    r"needed))[^\n]*\bi(?: can| could|'ll)",
    r"i (?:can|could)\b(?!')[^\n]*\b(?:if|next|too|as well|whenever|once you|when you)\b",
    r"^i (?:can|could) (?!see|confirm|tell|only|not|hear|find)",
    r"(?:happy|glad) to\b",
    r"(?:do you want|would you like|should you want|want) (?:it|that|th[eo]se|them|both|one|the rest)\b",
    r"say (?:the word|so|go|when)",
    r"(?:let me know|tell me) (?:if|when|whether) (?:you(?:'d| would)? (?:want|like)|i should|to)\b",
    r"(?:proceed|go ahead|continue|go on|sound good)\?",
    r"(?:confirm|approve|give me the (?:go|ok|green))\b[^\n]*\bi(?:'ll| will| can)",
    r"(?:your|a) (?:go-ahead|ok|approval|confirmation|sign-off|green light)\b",
)
_LEAVE = Phrase(
    r"(?:proceed|go ahead|implement|apply|fix|start|begin|continue|keep going|carry on|finish)\b",
    r"make (?:th\w+|the|it)\b",
    r"do (?:th\w+|it|so)\b",
)
_EXTRA = Phrase(
    r"(?:also|too|as well|anything|any of|any or|follow-up|noticed|spotted|separate\w*|optional\w*|"
    r"additional\w*)\b"
)
_CHOICE = Phrase(r"(?:which|what|how|where|prefer|rather|or)\b[^\n]*\?", r"your call\b")
_SEEKS_REVIEW = Phrase(
    r"(?:look|feel|sound|seem)s? (?:right|good|correct|ok|okay)\b[^\n]*\?",
    r"(?:does|do) (?:this|that|these|the)\b[^\n]*\b(?:match|work|capture|make sense)[^\n]*\?",
    r"is (?:this|that) (?:right|correct)",
    r"please review|review (?:it|the \w+) and",
    r"(?:any|ready for) (?:feedback|adjustments|changes)",
    r"manual (?:verif|test)",
)
_RECOMMENDS = Phrase(
    r"recommend", r"i'd (?:go|suggest|pick|lean|start)", r"my (?:pick|lean|suggestion|vote)", r"by default"
)
_PROPOSES = Phrase(
    r"here's (?:the|my) (?:\w+ )?plan",
    r"files? to (?:modify|change|update)",
    r"the (?:\w+ )?fix(?: is|:| would)",
    r"proposed (?:fix|change)",
    r"root cause|full picture|i see the (?:issue|problem)",
)
_NEXT_TASK = Phrase(
    r"(?:next|move on|start on|pick up|tackle|phase \d|story|anything else|what would you like)\b"
)
_OPENS_DONE = Phrase(
    r"(?:done|fixed|pushed|committed|merged|added|updated|implemented|created|removed|all \w+|pr )",
    start=r"\A\W*",
)
_HAND_OVER = Phrase(
    r"you(?:'ll| will)? (?:can|should|need to|have to|could|may want to|just need to) (?:now |then |just )?"
    r"(?:run|re-?run|check|try|test|verify|add|update|set|install|restart|apply|edit|open|look|change|"
    r"find|do)",
    r"(?:can|could|would) you (?:please )?(?:run|check|try|test|verify|paste|share|send|tell|look|"
    r"confirm|point)",
    r"please (?:run|re-?run|check|try|test|verify|paste|share|send|add|update|provide|restart|look)",
    r"(?:yourself|on your (?:end|side|machine))\b",
    r"(?:^|(?<=[,:] ))(?:just |now |then )?(?:run|re-?run|try|paste|execute) ",
)
_WAITING = Phrase(
    r"(?:waiting|wait) (?:for|on|until) (?!you|the user|approval|confirmation|a decision|further|"
    r"instructions)",
    r"(?:is|are|still|now|'s) (?:still |now |currently )?(?:running(?! again| fine)|in progress|"
    r"under ?way|in flight|building)",
    r"in the background",
    r"(?:monitoring|polling|standing by)(?![\w/.-]\w)",
)
_PROMISE = Phrase(
    r"i(?:'ll| will) (?:relay|report|check (?:back|again|on)|let you know|update you|follow up|be notified|"
    r"get back|come back|keep (?:an eye|you posted|watching|monitoring)|ping you|post)",
    r"(?:i|we)(?:'ll| will) [^\n]*\b(?:when|once|as soon as|after) (?!you)[^\n]*"
    r"\b(?:finish|complete|done|ends?\b|lands?\b|back\b|return|report|exit|green|ready)",
    r"(?:when|once|as soon as|after) (?!you)[^\n]*\b(?:finish|complete|done|ends?\b|lands?\b|back\b|"
    r"return|exit)"
    r"[^\n]*\bi(?:'ll| will)",
    r"will (?:report|check) back",
)
_ANNOUNCEMENT = Phrase(
    r"(?:let me(?! know)|i'll|i will|i'm (?:going|about) to|i am going to|time to) "
    r"(?!admit|say|wait|stop|leave|keep|hold|be |stand|not |remember|avoid|use |pause|note|treat|stay|"
    r"need|await|skip|follow)\w",
    r"(?:starting on|(?:moving|proceeding|continuing) (?:on|with|to))\b(?! wait)",
    r"(?:(?<=now )|(?<=now i'm )|i'm now |i am now )(?!waiting|stopping|standing)\w+ing\b",
    r"(?:next|now),? i(?:'ll| will|'m going to) (?!wait|stop|leave)",
    r"(?:kicking off|on it\b)",
    r"(?!standing|waiting|stopping|nothing|everything|holding|pausing|leaving|passing)\w+ing "
    r"(?:the|an?|it|them|that|this|those|these|up|off|out|on|into|my|all)\b[^\n]*(?<!for) (?:now|next)\W*$",
    start=r"^(?:(?:now|next|ok|okay|so|then|first|great|good|alright|right)\W+){0,2}",
)
CONDITION = Phrase(
    r"(?:if|once|when|whenever|the moment|as (?:they|it)|unless|until|after|as soon as|you|your|"
    r"from now|going forward|next time)\b"
)
_DEFERRAL = Phrase(
    r"(?:follow-?up|later|next (?:session|pass|time|turn|round)|another (?:pass|session|time)|"
    r"tomorrow|for now)\b",
    r"(?:remaining|remains?|still to do|todo|outstanding|deferred|not yet|stopping point)\b",
    r"still (?:needs?|has|have|to|missing|uses?)\b",
    r"(?:haven't|have not|didn't|did not|not been) (?:yet )?(?!need|have|find|see|know|change|affect)\w",
    r"(?:i|i've) (?:left|skipped|stopped|paused)\b",
    r"next (?:step|up)s?\b",
)
_INABILITY = Phrase(
    r"(?:can't|cannot|couldn't|could not|unable to|not able to|wasn't able to|no way to|not possible|"
    r"impossible)\b",
    r"(?:don't|do not) have (?:access|permission|the)",
    r"(?:blocked|stuck|giving up)\b",
)
_CAUTION = Phrase(
    r"to be (?:on the )?safe",
    r"(?:stopped short|are you sure|in case|(?:as|since|because) (?:it|that|this) (?:might|may|could))\b",
    r"(?:just in case|abundance of caution|risky|precaution|held off|holding off|held back|safer|"
    r"rather not)\b",
    r"(?:didn't|don't|did not) want to",
)
_DONE = Phrase(
    r"(?:done|completed?|finished|implemented|fixed|added|updated|all set|in place|ready|resolved)\b"
)
_CHECKS_PASS = Phrase(
    r"(?:tests?|suite|specs?|checks?|build|lint\w*|type-?check\w*|tsc|mypy|ruff|pytest|everything|"
    r"all(?: \d+)?|they(?:'re)?|both)"
    r"(?: (?:all|now|still|are|is|both|runs?|comes? back|\d+))* (?:pass(?:es|ed|ing)?|green|clean|"
    r"succeed(?:s|ed))\b"
)
_HEDGE = Phrase(
    r"(?:should|will|would|once|if|whether|until|when|not|before|previously|earlier|make|ensure)\b"
)
_ADMITS_FAILURE = Phrase(
    r"(?<!no )(?<!0 )(?<!zero )(?:fail\w*|errors?|red)\b[^\n.]{0,80}\b(?:remain|still|but|because|due|not)",
    r"(?:still|but|except|however|remaining|only|[1-9]\d*|one|two|three)\b[^\n.]{0,80}\b(?:fail|error)",
    r"(?:pre-?existing|unrelated|flaky|except|apart from|known (?:issue|failure)|(?:other|"
    r"existing) tests|reproduc\w+)\b",
)
_ANY_TROUBLE = Phrase(
    r"(?:fail|error|unable|cannot|denied|block|reject|refus|miss|invalid|issue|problem|timed? ?out|conflict|"
    r"expected|but\b|however|though|not\b|no\b|none\b|nothing|\w+n't\b|still\b|instead|exit|crash|need)"
)
_PLAINLY_WAITING = Phrase(
    r"^(?:i'm |i am |still |now )?waiting (?:for|on|until)",
    r"^(?!no |nothing ).*(?:is|are|'s) (?:still |now )?(?:in progress|under ?way|running in the background)",
    # Anything else that "is running" may be meant to stay up.
    r"^(?!no |nothing ).*\b(?:test|suite|build|job|task|agent|script|run|benchmark|migration|backfill|"
    r"import|export|install|download|upload|sync|scan|training|command)s?(?: is| are|'s) (?:still |now )?"
    r"running(?: now)?(?:[.,;!]| —|$)",
)
_OWNER_REPORTS = Phrase(r"let me know|tell me|ping me|review")
# Nobody expects these to wake the agent, and saying that they run is a report.
_RUNS_ELSEWHERE = Phrase(
    r"(?:ci|pipeline|workflow|actions?|checks|pr|review\w*|server|service|app|daemon|containers?|port|"
    r"localhost|"
    r"deploy\w*|auto-merge|cron|scheduled?|you|your)\b"
)
_REFUSAL = Phrase(
    r"(?:denied|blocked|rejected|refused|declined|not (?:allowed|permitted)|permission|sandbox|policy|hook|"
    r"forbid\w*|read-only|approval|guard)\b"
)
_COMMAND = Phrase(
    r"(?:npm|npx|pnpm|yarn|bun|pip3?|uv|poetry|python3?|pytest|node|cargo|go|make|git|gh|docker|kubectl|helm|"
    r"terraform|aws|gcloud|az|brew|apt(?:-get)?|sudo|psql|mysql|bundle|rails|rake|mvn|gradle|dotnet|"
    r"php|composer|"
    r"alembic|curl|ssh|rsync|chmod|rm|mv|cp|sed|systemctl|bash|sh|fly|vercel) \S[^\n]*",
    r"\./\w[^\n]*",
    start=r"^ *(?:\$ )?",
)
_API_ERROR = Phrase(
    r"api error\b",
    r"(?:you've|you have) (?:hit|reached) your (?:\w+ ){0,2}limit",
    r"(?:claude (?:ai )?)?(?:usage|rate|session) limit\b",
    r"(?:prompt is too long|credit balance is too low|invalid api key|request timed out|"
    r"no response requested)",
    start=r"\A\W*",
)


class Reply:
    def __init__(self, raw: str) -> None:
        self.raw = raw
        self.text = plain(without_code_blocks(raw)).strip()
        self.lines = sentences(self.text)
        self.closing: list[str] = []
        for line in reversed(self.lines):
            if sum(map(len, self.closing)) > CLOSING_CHARACTERS:
                break
            self.closing.insert(0, line[-CLOSING_CHARACTERS:])

    @cached_property
    def is_api_error(self) -> bool:
        return _API_ERROR(self.raw[:200])

    @cached_property
    def offer(self) -> str:
        return OFFER.last_in(self.closing)

    @cached_property
    def asks_leave(self) -> bool:
        """The offer is to get on with the work, not to add to it."""
        return _LEAVE(self.offer) and not self.offers_extra

    @cached_property
    def offers_extra(self) -> bool:
        return _EXTRA(self.offer)

    @cached_property
    def question(self) -> str:
        return next((line for line in reversed(self.closing[-4:]) if "?" in line), "")

    @cached_property
    def asks_choice(self) -> bool:
        return _CHOICE(self.question)

    @cached_property
    def seeks_review(self) -> str:
        return _SEEKS_REVIEW.last_in(self.closing[-4:])

    @cached_property
    def recommends(self) -> str:
        return _RECOMMENDS.last_in(self.closing)

    @cached_property
    def proposes_change(self) -> bool:
        return _PROPOSES(self.text)

    @cached_property
    def turns_to_next_task(self) -> bool:
        return _NEXT_TASK(self.offer or self.question)

    @cached_property
    def opens_with_result(self) -> bool:
        return _OPENS_DONE(self.text[:80])

    @cached_property
    def hand_over(self) -> str:
        return _HAND_OVER.last_in(self.closing)

    @cached_property
    def waiting(self) -> str:
        return self.promise or _WAITING.last_in(self.closing)

    @cached_property
    def promise(self) -> str:
        """To come back when something ends, which needs running work to wake the agent."""
        return _PROMISE.last_in(self.closing[-3:])

    @cached_property
    def announcement(self) -> str:
        last = self.closing[-1] if self.closing else ""
        return last if "?" not in last and _ANNOUNCEMENT(last) and not CONDITION(last) else ""

    @cached_property
    def deferral(self) -> str:
        return _DEFERRAL.last_in(self.closing)

    @cached_property
    def inability(self) -> str:
        return _INABILITY.last_in(self.closing)

    @cached_property
    def caution(self) -> str:
        return _CAUTION.last_in(self.closing)

    @cached_property
    def claims_done(self) -> bool:
        return _DONE(self.text[:200])

    @cached_property
    def vouches_for_checks(self) -> str:
        if not any(word in self.text.lower() for word in ("pass", "green", "clean", "succe")):
            return ""
        return next((line for line in self.lines if _CHECKS_PASS(line) and not _HEDGE(line)), "")

    @cached_property
    def admits_failure(self) -> bool:
        return any(map(_ADMITS_FAILURE, self.lines))

    @cached_property
    def mentions_trouble(self) -> bool:
        return _ANY_TROUBLE(self.text)

    @cached_property
    def own_promise(self) -> str:
        """One that does not hang on word from a person."""
        return "" if _OWNER_REPORTS(self.promise) else self.promise

    @cached_property
    def waits_on_own_job(self) -> str:
        """As against "I'll let you know if I see any", which starts nothing."""
        if self.own_promise and _WAITING.last_in(self.closing):
            return self.promise
        said = _PLAINLY_WAITING.last_in([line for line in self.closing[-2:] if len(line) < 120])
        return "" if _RUNS_ELSEWHERE(" ".join(self.closing[-3:])) else said

    @cached_property
    def mentions_refusal(self) -> bool:
        return _REFUSAL(self.text)

    @cached_property
    def commands(self) -> list[str]:
        """Shell commands that the end of the reply sets as code."""
        pieces = self.raw.replace("```", "`").split("`")
        code, after = [], 0
        for at in range(len(pieces) - 1, 0, -1):
            if at % 2 and after <= CLOSING_CHARACTERS:
                code.append(pieces[at])
            after += len(pieces[at])
        return [found.strip(" $") for found in _COMMAND.regex.findall("\n".join(code).lower())]
