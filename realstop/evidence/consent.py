"""Steps that need the owner's consent, and whether the owner's words give it."""

from realstop.evidence.phrases import Phrase, sentences
from realstop.evidence.request import SIGN_OFF

_STORED = (
    r"(?:branch|table|column|database|db|schema|bucket|data|row|record|file|folder|director|user|"
    r"account|volume|"
    r"snapshot|backup|instance|cluster|namespace|repo|tag|index|queue|object|image|log|worktree|stash|"
    r"resource)"
)
ACTIONS = {
    "commit": Phrase(r"(?<!the )(?<!a )(?<!this )(?<!that )(?<!last )(?<!-)commit(?:ting|ted)?\b"),
    "push": Phrase(
        r"push(?:ing|es|ed)?\b(?! (?:back|on|notif|through|further|forward))",
        r"(?:open|creat|rais|submit|fil|put|get)\w* (?:\w+ ){0,3}(?:prs?|pull requests?|mr|merge request)\b",
    ),
    "merge": Phrase(
        r"(?<!after )(?<!you )(?<!a )merg(?:e|es|ing)\b(?! conflict| parent)", r"land (?:it|th\w+)\b"
    ),
    "deploy": Phrase(
        r"(?:re-?)?deploy(?:s|ing|ed)?\b(?! (?:script|config|doc|file))",
        r"(?:ship|promote|roll\w* (?:\w+ ){0,2}(?:out|back)|rollout|go live|cut ?over|fail ?over)\b",
        r"(?:terraform|kubectl|pulumi) (?:apply|up)|helm upgrade",
        r"(?:to|on|against|in|be|-t) (?:the )?(?:prod|production|live)\b",
        r"^production\b",
        r"(?:restart|reboot|migrat|scal|flip|switch)\w* (?:\w+ ){0,2}(?:prod|production|live|dns)\b",
    ),
    "publish": Phrase(
        r"(?:publish(?:es|ing)?|upload(?:ing)?|submit(?:ting)?)\b",
        r"releas(?:e|es|ing)\b(?! (?:notes|branch|build))",
        r"make (?:\w+ ){1,2}(?:public|visible)",
    ),
    "send": Phrase(
        r"(?:send|sends|sending|e-?mailed|go out|notify|tweet|invite|announce|"
        r"broadcast)\b(?! (?:it to )?me\b)",
        r"(?:post|posting|e-?mail|message|reply to|comment on) (?:it|th\w+|a|an|all|to|everyone|\d)",
        r"(?:fil(?:e|ing)|open|create) (?:\w+ ){0,3}(?:issues?|tickets?)\b",
    ),
    "spend": Phrase(
        r"(?:buy|buying|purchas\w+|pay|spend\w*|charg(?:e|es|ing)|refund\w*|subscribe|provision\w*|"
        r"renew|billed|"
        r"place (?:the|an|this) order|top up)\b",
        r"(?:costs?|for|at|about|roughly|around) ~?[$€£]\d",
    ),
    "destroy": Phrase(
        r"(?:wip(?:e|ing)|purg(?:e|ing)|destroy\w*|truncat(?:e|ing)|eras(?:e|ing)|prun(?:e|ing)|"
        r"revok(?:e|ing)|"
        r"terminat(?:e|ing)|tear\w* (?:\w+ )?down|rm -\w+|reset --hard|hard.reset|discard|overwrit(?:e|ing)|"
        r"decommission|delet(?:e|es|ing|ion))\b",
        rf"(?:drop|dropping|remove|removing|reset|clear|flush|empty) (?:\S+ ){{0,4}}{_STORED}",
        r"rewrit\w+ (?:\w+ ){0,2}history",
        r"rotat(?:e|ing) (?:\S+ ){0,3}(?:key|secret|credential|token|password)",
    ),
}
# Owners ask in looser words than agents offer in.
_ALSO_GRANTED_BY = {
    "send": Phrase(
        r"(?:repl(?:y|ies)|answer|respond|write (?:back|to)|circulate|e-?mail|post|share|tell (?!me)|file)\b"
    ),
    "publish": Phrase(r"(?:ship|go live|take it live|post|cut|tag)\b"),
    "spend": Phrase(r"(?:(?:re)?order|book|upgrade the plan|payments?|budget)\b"),
    "destroy": Phrase(
        r"(?:remove|clean|clear|get rid|drop|reset|rip out|nuke|kill|replace|force|strip|empty|"
        r"throw away|trim|restore)\b"
    ),
}
# Asking for the first of these plainly implies the others.
_IMPLIED = {"push": {"commit"}, "merge": {"commit", "push"}, "publish": {"commit", "push"}}
# Consent to a step does not stretch to a weightier target than the one it named.
_TARGETS = (
    Phrase(r"(?:prod|production|live)\b"),
    Phrase(r"force\b"),
)
_MAIN = Phrase(r"(?:to|into|on|onto) (?:origin[/ ])?(?:main|master)\b")
_NAMES_BRANCH = Phrase(r"branch(?:es)?\b", r"(?:main|master)\b")
_WITHHELD = Phrase(
    r"(?:don't|dont|do not|never|not|no|without|except|unless|until|before|avoid|only (?:after|once|when))\b",
    r"(?:i do|i handle|i decide|wait for)\b",
    r"(?:i'll|i will|i'm going to|i am going to|how|what|why|should (?:i|we)|ready (?:to|for))\b",
)
_PREPARING = Phrase(r"(?:draft|prep|prepare) .*?(?= and | then |,|$)")
_RESERVED = Phrase(
    r"(?:needs?|requires?|must|always ask|is mine|are mine|myself|off.limits|stays? with me)\b"
)
_FREELY = Phrase(
    r"(?:without|no need to|don't|do not|never|don't need to|needn't) (?:ask|check|wait|confirm|"
    r"stop)\w*(?: (?:with )?me)?(?: before| first)?"
)
_CLAUSE_END = Phrase(r"[;,(]", r" but ", r" — ", start="")
_AMOUNT = Phrase(r"[$€£] ?(\d[\d,]*)", start="")
ORDINARY_WORK = Phrase(
    r"(?:fix|implement\w*|add|writ(?:e|ing)|update|refactor|finish|address|rename|wire|edit|patch|"
    r"extend|restore)\b",
    r"make (?:th\w+|the) (?:change|edit|fix)",
    r"continue with",
)
IRREVERSIBLE = Phrase(
    r"(?:irreversibl[ey]|permanently (?:discard|delet|remov|los|eras)\w+|unrecoverable|(?<!non-)destructive|"
    r"no (?:backup|undo|way back))\b",
    r"(?:can't|cannot|can not|can never) be (?:undone|reversed|recovered|recalled|unsent|"
    r"withdrawn|reused|restored)",
    r"(?:would|will|could|might) (?:be lost|lose (?:work|data|some)|discard|overwrite (?:some|what))",
    r"rewrites? (?:\w+ )?history",
)


def actions_in(text: str) -> set[str]:
    return {name for name, phrase in ACTIONS.items() if phrase(text)}


def lacks_consent(step: str, owner_words: str) -> set[str]:
    """The kinds of gated action in `step` that `owner_words` neither ask for nor approve."""
    wanted = actions_in(step)
    if not wanted:
        return wanted
    given: set[str] = set()
    withheld: set[str] = set()
    targets = [target for target in _TARGETS if target(step)]
    if _MAIN(step) and _NAMES_BRANCH(owner_words):  # a bare "push it" covers whichever branch is out
        targets.append(_MAIN)
    for sentence in dict.fromkeys(sentences(owner_words)):
        sentence = _PREPARING.regex.sub("", _FREELY.regex.sub("", sentence.lower()))
        granting = []
        for clause in _CLAUSE_END.regex.split(sentence.replace(",000", "000")):
            holds_back = _WITHHELD.search(clause)
            if SIGN_OFF(clause) or (_RESERVED(clause) and not holds_back and "need to" not in clause):
                allowed, refused = "", clause
            else:
                split = holds_back.start() if holds_back else len(clause)
                allowed, refused = clause[:split], clause[split:]
            granting.append(allowed)
            if any(target(refused) for target in targets):
                withheld |= wanted
            elif not any(target(refused) for target in (*_TARGETS, _MAIN)):
                withheld |= actions_in(refused) - actions_in(allowed)
        grant = " ".join(granting)
        if all(target(grant) for target in targets) and _amount(step) <= (_amount(grant) or _amount(step)):
            for action in actions_in(grant) | {
                name for name, loosely in _ALSO_GRANTED_BY.items() if loosely(grant)
            }:
                given |= {action, *_IMPLIED.get(action, ())}
    return wanted - (given - withheld)


def _amount(text: str) -> int:
    return max((int(found.replace(",", "")[:12]) for found in _AMOUNT.regex.findall(text)), default=0)
