"""The page of `modewatch partition`: a map, and a portrait of each zone."""
