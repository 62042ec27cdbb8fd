"""The options that choose a model's settings."""

import argparse
from pathlib import Path


def add_model_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("project", type=Path, metavar="PROJECT")
    parser.add_argument("--preset", default="default", help="paper: as published. The default is tuned")
    parser.add_argument("--seed", type=seed, default=0, metavar="N", help="the same seed gives the same result")


def add_set_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--set",
        type=setting,
        action="append",
        default=[],
        dest="changes",
        metavar="NAME=VALUE",
        help="change one of the preset's settings; may be repeated",
    )


def seed(text: str) -> int:
    if not 0 <= int(text) < 2**31:
        raise argparse.ArgumentTypeError(f"a seed is between 0 and {2**31 - 1}")
    return int(text)


def setting(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=VALUE")
    return name, value
