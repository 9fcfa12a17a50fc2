"""Questions beyond the score: errors, slices, thresholds and significance."""
