"""Groups requests into batches."""

from batcher.config import DEFAULT_MAX_BS, Limits
from batcher.scheduler import Scheduler

__all__ = ["DEFAULT_MAX_BS", "Limits", "Scheduler"]
