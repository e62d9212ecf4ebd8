"""Features, target, class order, roles and fingerprint."""
