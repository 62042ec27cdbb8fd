"""The limits on what a compressed file may unpack to, and the ways in which a damaged one fails."""

import tokenize
import zipfile
import zlib

GIB = 1 << 30
MAX_READ_BYTES = 4 * GIB  # at once, so in memory
MAX_INFLATION, ALWAYS_INFLATED_BYTES = 200, GIB // 16  # measured CSI shrinks by 2 or 3; a crafted file by 1,000
DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, tokenize.TokenError),
    *(EOFError, OSError, OverflowError, RuntimeError, SyntaxError, TypeError, ValueError),
)
