"""Running a source through the engine: the one loop, its refits, and going live."""
