"""Which fonts set a PDF, and which letters none of them has.

The Noto fonts that are installed with the program give Chinese characters their Japanese forms, and no bold. Arabic
that is copied out of the PDF may repeat letters.
"""

import unicodedata
from collections.abc import Iterable

import typst
from fontTools.ttLib import TTFont, TTLibError

from csisurvey.fonts import font_folders

MAIN_FAMILY = "Noto Sans"
NEED_NO_GLYPH = ("Cf", "Zs", "Zl", "Zp")  # Unicode's categories of direction marks, joiners and spaces


def fonts_for(letters: Iterable[str]) -> tuple[typst.Fonts, list[str], set[str]]:
    """Return fonts, the families to try in turn, and the letters that are in none of them.

    The computer's own fonts are searched only for letters that ours lack, so most reports look the same everywhere.
    """
    missing = {letter for letter in letters if _needs_glyph(letter)}
    families = [MAIN_FAMILY]
    for own_too in (False, True):
        fonts = typst.Fonts(include_system_fonts=own_too, include_embedded_fonts=False, font_paths=font_folders())
        for font in sorted(fonts.fonts(), key=lambda font: (font.family != MAIN_FAMILY, font.family)):
            if missing and (found := missing & _letters_of(font)):
                missing -= found
                families.append(font.family)
        if not missing:
            break
    return fonts, families, missing


def code_of(letter: str) -> str:
    return f"[U+{ord(letter):04X}]"


def _needs_glyph(letter: str) -> bool:
    variation_selector = "VARIATION SELECTOR" in unicodedata.name(letter, "")
    return not (letter.isspace() or variation_selector or unicodedata.category(letter) in NEED_NO_GLYPH)


def _letters_of(font: typst.FontInfo) -> set[str]:
    if "lastresort" in font.family.casefold().replace(" ", ""):  # it has one box for each whole script
        return set()
    try:
        with TTFont(font.path, fontNumber=font.index, lazy=True) as opened:
            return set(map(chr, opened.getBestCmap() or ()))
    except (TTLibError, OSError, KeyError):  # a damaged font of the computer's
        return set()
