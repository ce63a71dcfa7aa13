"""Short stand-ins for contents, by which a change is noticed."""

import hashlib
import json
import zlib


def checksum(data: bytes) -> str:
    return f"{zlib.crc32(data):08x}"


def json_digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]
