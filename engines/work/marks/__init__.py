"""Badges, orders, scans and loads that other systems send."""
