"""Which detectors are faulty, by their own habits and by the word of their neighbours."""
