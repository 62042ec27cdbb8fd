"""The error that reaches a user as one plain message."""


class SurveyError(Exception):
    """Something the user can mend. The message names the cause and, where there is one, the remedy."""
