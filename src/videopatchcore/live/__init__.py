"""Watching cameras, unattended."""
