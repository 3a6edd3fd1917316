"""What the page reads beyond the status. Each view is computed on request."""
