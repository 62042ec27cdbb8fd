"""The options that settle what a survey's logs leave open."""

import argparse

SENDER_HELP = "the transmitter, where logs hold several: its address, or injector-128 for one with 128-byte frames"


def add_choice_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--sender", metavar="ADDRESS", help=f"{SENDER_HELP}. The project remembers it")
    add_channel_option(parser)


def add_channel_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--channel", type=int, metavar="N", help="the channel in use, where logs hold several. The project remembers it"
    )
