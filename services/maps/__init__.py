"""Zones and communities as files to look at: GeoJSON, and pages that work offline."""
