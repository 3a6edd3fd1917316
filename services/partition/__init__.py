"""The pages of `modewatch partition`: a map with a portrait of each zone, and a sweep."""
