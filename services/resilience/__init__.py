"""The work of `modewatch resilience`. Needs the `resilience` extra."""
