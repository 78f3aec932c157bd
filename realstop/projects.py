"""Which project a folder belongs to."""

import os

_WORKTREES = "/.git/worktrees/"


def folders_up_to_root(folder: str) -> list[str]:
    """`folder` and those above it, nearest first, ending at the repository's root where there is one."""
    folders = [os.path.realpath(folder)]
    while not _is_repository(folders[-1]) and (parent := os.path.dirname(folders[-1])) != folders[-1]:
        folders.append(parent)
    return folders


def project_of(folder: str) -> str:
    """The root of the repository that holds `folder`, or else the folder. Worktrees share one project."""
    folders = folders_up_to_root(folder)
    return _main_checkout(folders[-1]) if _is_repository(folders[-1]) else folders[0]


def _is_repository(folder: str) -> bool:
    return os.path.exists(os.path.join(folder, ".git"))


def _main_checkout(root: str) -> str:
    pointer = os.path.join(root, ".git")
    git_dir = _path_named_in(pointer)
    # Only a worktree that the repository names in turn, or any download could borrow its approvals.
    if _WORKTREES in git_dir and _path_named_in(os.path.join(git_dir, "gitdir")) == pointer:
        return git_dir.rpartition(_WORKTREES)[0]
    return root


def _path_named_in(file_path: str) -> str:
    if not os.path.isfile(file_path):
        return ""
    try:
        with open(file_path, "rb") as file:
            named = os.fsdecode(file.readline(4096)).removeprefix("gitdir:").strip()
        return os.path.realpath(os.path.join(os.path.dirname(file_path), named))
    except (OSError, ValueError):
        return ""
