"""What `n_jobs` means."""

import numbers

from gradwood import _core


def thread_count(n_jobs: object) -> int:
    """As in scikit-learn, -1 is every CPU and -2 all but one. Unset is every CPU too."""
    if n_jobs is None or n_jobs == "auto":
        return _core.default_threads()
    if not isinstance(n_jobs, numbers.Integral) or isinstance(n_jobs, bool) or n_jobs == 0:
        raise ValueError(f"n_jobs is {n_jobs!r}, but must be a number of threads, or -1 for all")
    count = int(n_jobs)
    return min(count, 2**31) if count > 0 else max(_core.default_threads() + 1 + count, 1)
