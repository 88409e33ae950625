"""Formatting of user-supplied names for display."""


def truncate_name(name: str, max_length: int = 24) -> str:
    name = " ".join(name.split())
    return name if len(name) <= max_length else name[: max_length - 1] + "\N{HORIZONTAL ELLIPSIS}"
