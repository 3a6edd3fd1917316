"""What people and other systems touch: the command line, HTTP, the page and metrics."""
