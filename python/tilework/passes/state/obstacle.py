"""Why a rewrite cannot be proved right."""


class ObstacleError(Exception):
    """Its message is for `explain`. The flow is left as it was."""
