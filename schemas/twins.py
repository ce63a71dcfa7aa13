"""The `twin_key` column: a hash of user and text. Random splits are drawn from it, so it never changes.

Twins are reviews with the same user and text, such as one that was posted on several variants of a product.
"""

import xxhash

from schemas.unicode_forms import normalised


def canonical_text(text: str) -> str:
    return normalised("NFC", text.strip())


def digest(text: str) -> str:
    # 96 bits: among a billion reviews, 64 would collide once in forty runs.
    return xxhash.xxh3_128_hexdigest(text.encode())[:24]


def signature(user: str | None, text_digest: str) -> str:
    """Return the text that is hashed into a twin key: the user, and the digest of what they wrote."""
    return f"{user!r} {text_digest}"


def twin_key(signed: str) -> int:
    """Return the hash of a `signature`. It has 63 bits, so that it is never negative as an int64."""
    return xxhash.xxh3_64_intdigest(signed.encode()) >> 1
