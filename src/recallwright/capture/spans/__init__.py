"""Reads ranked hits from OpenTelemetry spans."""
