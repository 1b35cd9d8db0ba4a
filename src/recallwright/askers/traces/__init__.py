"""Receives the app's spans, and gives each question its own."""
