"""Questions asked of what has been read or stored. Nothing here writes."""
