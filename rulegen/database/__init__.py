"""Connections, verification and evaluation inside a database."""
