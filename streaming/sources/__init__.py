"""Where readings come from. Each source keeps the contract in `source`, and feeds one runner."""
