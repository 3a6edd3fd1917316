"""Damage done to sound input. Set MODEWATCH_FUZZ_ROUNDS for a longer search."""

import os

FUZZ_ROUNDS = int(os.environ.get("MODEWATCH_FUZZ_ROUNDS", "25"))
TOKENS = [
    *(bytes([byte]) for byte in b'\0\xff\n\r\t ,;:."<>{}[]#-+%/\\09eTZ'),
    *(b"nan", b"inf", b"1e999", b"-1e30", b"9" * 30, b"null", b"true", b"[]", b"{}", b"&x;"),
    *(b"0001-01-01", b"9999-12-31", b"24:00", b"\xef\xbb\xbf", "٣²".encode(), b'""'),
]


def mutated(data, rng):
    for _ in range(rng.choice([1, 1, 2, 8])):
        start = rng.randrange(1 + rng.choice([len(data), min(len(data), 200)]))
        stop = start + rng.choice([0, 1, 1, 4, 30, len(data)])
        other = rng.randrange(len(data) + 1)
        piece = rng.choice([b"", rng.choice(TOKENS), rng.choice(TOKENS), data[other : other + 60]])
        data = data[:start] + piece + data[start + len(piece) if rng.random() < 0.3 else stop :]
    return data
