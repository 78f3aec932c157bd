"""Failures that are reported as a message, without a traceback."""


class RealStopError(Exception):
    """An expected failure. The message names the cause and, where there is one, the fix."""


class JudgeUnavailable(RealStopError):
    """A judge could not answer. The hook falls back to the rules; commands stop."""
