"""Other people's text, made safe to show."""

__all__ = ["visible"]


def visible(text: str) -> str:
    """`text` with control, bidi and other unseen characters spelled out, but for line feeds."""
    return "\n".join(
        line
        if line.isprintable()
        else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)
        for line in text.split("\n")
    )
