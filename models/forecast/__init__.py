"""What is usual for a time of day, and what comes next."""
