"""Which detectors are faulty, by their own baselines and by the word of their neighbours."""
