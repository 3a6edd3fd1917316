"""Finding the recurring modes of a scope, and telling which one holds."""
