"""Small pieces of the sentences that users read and type."""


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def typed_words(text: str) -> list[str]:
    """The items of a list as people type it, in lower case."""
    return text.lower().replace(",", " ").replace(";", " ").split()
