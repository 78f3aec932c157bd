"""Telling that a reply is not English, which is all that the rules and the packs have read."""

from realstop.evidence.phrases import without_code_blocks

_ENGLISH = frozenset(
    "the to and of is it that for with this you i are not be have on should shall want".split()  # noqa: SIM905
)
# Common words of other Latin-script languages that are not English words or usual identifiers.
_FOREIGN = frozenset(
    "ich und nicht ist das der die soll darf sie ein eine mit für wurde habe noch auch jetzt sind "  # noqa: SIM905
    "je le la les est une pour que vous avec dans pas des du et sont veux voulez j'ai "
    "el los las una para por con está quieres puedo ya pero del también ahora y "
    "não você uma foi quer posso agora também são eu il che di sono vuoi della è anche "
    "het een ik niet zijn wil je van zal och att jag inte är det jeg ikke og på "
    "nie się czy jest mam że ve bir için bu mi saya yang dan untuk sudah tôi và không bạn đã".split()
)


def is_other_language(reply: str) -> bool:
    prose = " ".join(without_code_blocks(reply).split("`")[::2]).lower()[-1500:]
    if not prose.isascii():
        letters = [char for char in prose if char.isalpha()]
        # Past Latin Extended and short of Vietnamese, or past that. One such letter can be a whole word.
        other_script = sum("\u0250" <= char < "\u1e00" or char >= "\u1f00" for char in letters)
        if other_script > 0.2 * len(letters):
            return True
    words = [word.strip('.,:;!?¿¡()"*') for word in prose.split()]
    foreign = [word for word in words if word in _FOREIGN]
    return len(set(foreign)) >= 2 and len(foreign) > sum(word in _ENGLISH for word in words)
