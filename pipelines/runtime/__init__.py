"""Where a process runs: its locks, checkpoints and progress, alone or on a fleet."""
