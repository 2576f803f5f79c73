"""Wall-clock timings, host time included. There is no faster, inexact mode to compare with."""
