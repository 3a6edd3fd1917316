"""One self-contained HTML file about a shift or a month."""
