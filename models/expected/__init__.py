"""What each approach should read now, and the places that are far from it."""
